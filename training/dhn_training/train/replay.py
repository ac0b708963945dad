"""A GPU learns from pictures faster than the processors can make them, so it can keep them and see each again."""

import torch

from dhn_training.nn.inference import Tensors

_SHARE_OF_FREE_MEMORY = 0.6
_BYTES_WITHOUT_A_GPU = 500_000_000


class Replay:
    """The latest pictures, on the device that they arrive on. On average each is seen `times` times in all."""

    def __init__(self, times: int):
        self._times, self._seen = times, 0
        self._stores: list[Tensors] = []

    def __call__(self, *parts: Tensors) -> list[Tensors]:
        """A batch's parts, with their own rows first and then rows of earlier batches."""
        if self._times == 1:
            return list(parts)
        self._stores = self._stores or _stores_for(parts)
        some, store = next(iter(parts[0].values())), next(iter(self._stores[0].values()))
        fresh = torch.arange(self._seen, self._seen + len(some), device=some.device) % len(store)
        self._seen += len(some)
        again = torch.randint(min(self._seen, len(store)), (len(some) * (self._times - 1),), device=some.device)
        rows = torch.cat([fresh, again])
        for part, stores in zip(parts, self._stores, strict=True):
            for name, values in part.items():
                stores[name][fresh] = values
        return [{name: values[rows] for name, values in stores.items()} for stores in self._stores]


def _stores_for(parts: tuple[Tensors, ...]) -> list[Tensors]:
    tensors = [values for part in parts for values in part.values()]
    on_gpu = tensors[0].is_cuda
    room = _SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info(tensors[0].device)[0] if on_gpu else _BYTES_WITHOUT_A_GPU
    rows = max(int(room / sum(values[0].nbytes for values in tensors)), len(tensors[0]))
    return [{name: values.new_empty((rows, *values.shape[1:])) for name, values in part.items()} for part in parts]
