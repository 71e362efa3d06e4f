"""The survey of rows that may be sparse, or may have blanks."""

import numpy as np

from samecluster.arrays import Floats, is_sparse
from samecluster.exact.sparse import dense_slices
from samecluster.passes.survey import Survey, SurveyKernel, survey
from samecluster.sources.base import Chunk, Source
from samecluster.sources.checks import require_finite


class _SparseKernel(SurveyKernel):
    takes_sparse = True

    def add(self, state: Survey, chunk: Chunk) -> Survey:
        if not is_sparse(chunk.rows):
            return super().add(state, chunk)
        require_finite(chunk.rows)
        rows = self._count(state, chunk)
        if rows.shape[0]:
            state.low = np.minimum(state.low, rows.min(axis=0).toarray().ravel())
            state.high = np.maximum(state.high, rows.max(axis=0).toarray().ravel())
            slices = dense_slices(rows)
            while len(state.distinct) < self.distinct_limit and (found := next(slices, None)):
                self._add_distinct(state, found[1])
        return state

    def _count(self, state: Survey, chunk: Chunk) -> Floats:
        """Add the chunk's rows and weights to the totals, and return its rows of some weight."""
        counter = SurveyKernel(1, 0, None)
        counted = counter.add(counter.start(), chunk._replace(rows=np.zeros((chunk.n_rows, 1))))
        counted.low, counted.high, counted.distinct = state.low, state.high, state.distinct[:0]
        self.merge(state, counted)
        rows: Floats = chunk.rows if chunk.weights is None else chunk.rows[chunk.weights > 0]
        return rows


class _BlankKernel(_SparseKernel):
    def add(self, state: Survey, chunk: Chunk) -> Survey:
        require_finite(chunk.rows, allow_blanks=True)
        for piece in chunk.dense_pieces():
            rows = self._count(state, piece)
            state.low = np.fmin(state.low, np.fmin.reduce(rows, axis=0, initial=np.inf))
            state.high = np.fmax(state.high, np.fmax.reduce(rows, axis=0, initial=-np.inf))
        return state


def survey_any(source: Source, distinct_limit: int = 0, *, allow_blanks: bool = False) -> Survey:
    """`survey`, without making sparse rows dense.

    With blanks allowed it lists no distinct rows, and a column of nothing else has low > high.
    """
    return survey(source, distinct_limit, None, _BlankKernel if allow_blanks else _SparseKernel)
