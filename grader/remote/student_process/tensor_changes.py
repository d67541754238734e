"""Detect a change to a tensor, and make the same change to its copy.

A write into a tensor's memory shows in its views, and `tensor.data = other` does not. So a change
says which of the two it was.
"""

from typing import Any, NamedTuple

from grader.remote.student_process.array_memory import array_fingerprint
from grader.runtime.tensors import tensor_to_array


class TensorSnapshot(NamedTuple):
    """The state of a tensor."""

    fingerprint: object
    # These keep the memory in use, so that no new memory can get the same address.
    numbers: Any
    grad: Any


def leaf_grad(tensor: Any) -> Any:
    """Return a tensor's gradient, or None if it is not a leaf of its graph."""
    return tensor.grad if tensor.is_leaf else None


def is_dense(tensor: Any) -> bool:
    """Say whether a tensor's numbers lie in one piece of memory, as an array's do."""
    return str(tensor.layout) == "torch.strided"


def take_snapshot(tensor: Any) -> TensorSnapshot:
    """Return a tensor's present state."""
    grad = leaf_grad(tensor)
    parts = [tensor] if grad is None else [tensor, grad]
    contents = [(_place(part), array_fingerprint(tensor_to_array(part))) for part in parts]
    return TensorSnapshot(
        fingerprint=(tensor.requires_grad, contents),
        numbers=tensor.detach(),
        grad=None if grad is None else grad.detach(),
    )


def _place(tensor: Any) -> object:
    """Return where a tensor's numbers are in memory, or None if it has no such place."""
    if tensor is None or not is_dense(tensor):
        return None
    return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype


def contents_of(tensor: Any, before: TensorSnapshot) -> tuple[Any, ...]:
    """Return what `set_contents` needs to repeat the change since a snapshot."""
    grad = leaf_grad(tensor)
    return (
        tensor.detach().clone(),
        _place(tensor) == _place(before.numbers),
        None if grad is None else grad.detach().clone(),
        _place(grad) == _place(before.grad),
        tensor.requires_grad,
    )


def set_contents(tensor: Any, contents: tuple[Any, ...]) -> None:
    """Repeat a change. The tensor shares no memory with `contents` afterwards."""
    numbers, is_in_place, grad, is_grad_in_place, requires_grad = contents
    if is_in_place and _can_hold(tensor, numbers):
        tensor.data.copy_(numbers)
    else:
        tensor.data = numbers.clone()
    if not tensor.is_leaf:
        return

    tensor.requires_grad_(bool(requires_grad))
    if grad is None:
        tensor.grad = None
    elif is_grad_in_place and _can_hold(tensor.grad, grad):
        tensor.grad.data.copy_(grad)
    else:
        tensor.grad = grad.clone()


def _can_hold(tensor: Any, numbers: Any) -> bool:
    """Say whether these numbers can be written into a tensor's own memory."""
    if tensor is None or not is_dense(tensor) or tensor.is_inference():
        return False
    is_expanded = 0 in tensor.stride()
    return not is_expanded and (tensor.shape, tensor.dtype) == (numbers.shape, numbers.dtype)
