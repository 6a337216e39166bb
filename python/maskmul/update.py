"""GraphBLAS's `C<M, replace> accum= T`."""

from __future__ import annotations

import dataclasses

from maskmul import _native
from maskmul.arrays import Array, Indices, Selection, selection
from maskmul.engine import Engine, native_engine
from maskmul.expressions import Mask, native_mask


@dataclasses.dataclass(frozen=True)
class Update:
    """A write to a matrix or a vector, which `update` and `fill` make. Nothing changes until `run`.

    Where the mask allows, the target takes the new entries and loses its others. With `accum` it keeps those, and
    combines the two where both have one. Where the mask forbids, it stays as it is, unless `replace` empties it.
    """

    _target: _native.Tensor
    _assigned: _native.Expr | Array
    _mask: _native.Mask | None = None
    _accumulator: str | None = None
    _replace: bool = False
    _region: tuple[Selection, Selection] | None = None

    def mask(self, mask: Mask) -> Update:
        """The mask, of the target's shape. By default it is the expression's last mask."""
        return dataclasses.replace(self, _mask=native_mask(mask))

    def accum(self, accumulator: str) -> Update:
        """Combines entries as `accumulator(old, new)`."""
        return dataclasses.replace(self, _accumulator=accumulator)

    def replace(self) -> Update:
        """Removes the entries that the mask forbids."""
        return dataclasses.replace(self, _replace=True)

    def at(self, rows: Indices, columns: Indices = None) -> Update:
        """Writes entry `(i, j)` to `(rows[i], columns[j])`, or entry `i` of a vector to `rows[i]`."""
        return dataclasses.replace(self, _region=(selection(rows), selection(columns)))

    def run(self, engine: Engine | None = None) -> None:
        """Makes the change. After an error the target is as it was."""
        settings = self._assigned, self._mask, self._accumulator, self._replace, self._region
        self._target.update(settings, native_engine(engine))
