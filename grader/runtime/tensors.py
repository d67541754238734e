"""Read PyTorch's tensors without importing PyTorch."""

from typing import Any


def tensor_to_array(tensor: Any) -> Any:
    """Return a tensor's numbers as a dense NumPy array."""
    dense = tensor.detach().to_dense()
    if "bfloat" in str(dense.dtype):  # NumPy has no such type.
        dense = dense.float()
    return dense.numpy(force=True)
