"""Read PyTorch's tensors without importing PyTorch."""

from typing import Any


def tensor_numbers(tensor: Any) -> Any:
    dense = tensor.detach().to_dense()
    return (dense.float() if "bfloat" in str(dense.dtype) else dense).numpy(force=True)
