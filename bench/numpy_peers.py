"""Hand-written NumPy peers: cache-sized blocks, the fastest bit generator, a thread a core."""

import io
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np
import orjson
import polars as pl
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray
from scipy import special
from scipy.linalg import lapack

from measure import CORES, POOL, Array, Json

BLOCK = 4096
QUANTILES = (0.025, 0.5, 0.975)


class Posterior(NamedTuple):
    """sigma2 ~ Inv-chi2(nu, squares / nu), and beta | sigma2 ~ N(mean, sigma2 root root')."""

    mean: Array
    root: Array
    nu: float
    squares: float


def conjugate(gram: Array, nu: float, precision: Array | float = 0.0, squares: float = 0.0) -> Posterior:
    """From the Gram matrix of [X y], a zero-mean prior's diagonal precision, and its sum of squares."""
    k = len(gram) - 1
    root = lapack.dtrtri(lapack.dpotrf(gram[:k, :k] + np.eye(k) * precision)[0])[0]
    half = gram[k, :k] @ root
    return Posterior(root @ half, root, nu, float(squares + gram[k, k] - half @ half))


def summarise(
    names: Sequence[str], means: list[float], scales: list[float], nu: float, squares: float, levels: Sequence[float]
) -> Json:
    """A summary's "parameters". Scales are the coefficients' sds where sigma is 1."""
    keys = [str(level) for level in levels]
    t = (special.stdtrit(nu, levels) * math.sqrt(squares / nu)).tolist()
    variances = (squares / special.chdtri(nu, levels)).tolist()
    sigma2 = squares / (nu - 2)
    sigma = math.sqrt(squares / 2) * float(special.poch(nu / 2, -0.5))
    rows = [(name, m, s * math.sqrt(sigma2), [m + s * q for q in t]) for name, m, s in zip(names, means, scales)]
    rows.append(("sigma", sigma, math.sqrt(sigma2 - sigma**2), [math.sqrt(v) for v in variances]))
    rows.append(("sigma2", sigma2, sigma2 * math.sqrt(2 / (nu - 4)), variances))
    return {name: {"mean": m, "sd": sd, "quantiles": dict(zip(keys, q))} for name, m, sd, q in rows}


def on_each_core(work: Callable[[np.random.Generator, Array], None], out: Array, seed: int) -> Array:
    """Has each core fill its share of the last axis of out."""
    generators = np.random.Generator(np.random.SFC64(seed)).spawn(CORES)
    list(POOL.map(work, generators, np.array_split(out, CORES, axis=-1)))
    return out


def iid_draws(post: Posterior, out: Array, seed: int) -> Array:
    """Fills out, whose rows are the coefficients, sigma and sigma2."""
    k = len(post.mean)
    affine = np.column_stack([post.root, post.mean])

    def fill(rng: np.random.Generator, share: Array) -> None:
        z = np.ones((k + 1, BLOCK))
        for start in range(0, share.shape[1], BLOCK):
            block = share[:, start : start + BLOCK]
            size = block.shape[1]
            np.divide(post.squares / 2, rng.standard_gamma(post.nu / 2, size), out=block[k + 1])
            rng.standard_normal(out=z[:k])
            z[:k, :size] *= np.sqrt(block[k + 1], out=block[k])
            np.matmul(affine, z[:, :size], out=block[:k])

    return on_each_core(fill, out, seed)


def rejection_draws(post: Posterior, rows: Array, bounds: Array, out: Array, seed: int) -> Array:
    """As iid_draws, given rows @ beta >= bounds. A proposal costs one normal a constraint; the rest wait."""
    m, k = rows.shape
    root = post.root @ np.linalg.qr((rows @ post.root).T, mode="complete").Q
    lead, gaps = rows @ root[:, :m], (bounds - rows @ post.mean)[:, None]

    def fill(rng: np.random.Generator, share: Array) -> None:
        while share.shape[1]:
            sigma = np.sqrt(post.squares / 2 / rng.standard_gamma(post.nu / 2, 4 * BLOCK))
            z = rng.standard_normal((m, 4 * BLOCK))
            kept = np.flatnonzero((lead @ z * sigma >= gaps).all(axis=0))[: share.shape[1]]
            block, share = share[:, : len(kept)], share[:, len(kept) :]
            block[k] = sigma[kept]
            block[k + 1] = block[k] ** 2
            z = np.vstack([z.take(kept, axis=1), rng.standard_normal((k - m, len(kept)))]) * block[k]
            np.add(root @ z, post.mean[:, None], out=block[:k])

    return on_each_core(fill, out, seed)


def groups_gibbs(
    xy: Array, group: NDArray[np.int64], prior_sd: float, nu: float, sigma2: float, out: Array, seed: int
) -> Array:
    """Gibbs on each noise group's Gram matrix, all chains in step. out is iterations x (beta, sigmas) x chains."""
    k, counts, warmup = xy.shape[1] - 1, np.bincount(group), 10
    grams = np.stack([(part := xy[group == g]).T @ part for g in range(len(counts))])
    flat, shapes = grams.reshape(len(counts), -1), (counts[:, None] + nu) / 2
    diagonal = np.arange(k)

    def fill(rng: np.random.Generator, share: Array) -> None:
        chains = share.shape[-1]
        weights, beta = np.ones((len(counts), chains)), np.full((k + 1, chains), -1.0)
        for step in range(-warmup, len(share)):
            low = (flat.T @ weights).reshape(k + 1, k + 1, chains)
            low[diagonal, diagonal] += prior_sd**-2
            for j in range(k):  # Cholesky in place; the last row ends up forward-solved
                column = low[j:, j]
                if j:
                    column -= np.einsum("imc,mc->ic", low[j:, :j], low[j, :j])
                column /= np.sqrt(column[0])
            right = low[k, :k] + rng.standard_normal((k, chains))
            for j in reversed(range(k)):
                np.divide(right[j], low[j, j], out=beta[j])
                right[:j] -= low[j, :j] * beta[j]
            squares = flat @ (beta[:, None] * beta).reshape(-1, chains) + nu * sigma2
            weights = 2 * rng.standard_gamma(shapes, weights.shape) / squares
            if step >= 0:
                share[step, :k], share[step, k:] = beta[:k], 1 / np.sqrt(weights)

    return on_each_core(fill, out, seed)


def ndjson_by_polars(names: Sequence[str], draws: Array, text: io.BytesIO) -> None:
    index = np.arange(1, draws.shape[1] + 1)
    pl.DataFrame({".chain": np.ones_like(index), ".iteration": index, **dict(zip(names, draws))}).write_ndjson(text)


def ndjson_by_orjson(names: Sequence[str], draws: Array, text: io.BytesIO) -> None:
    row = {".chain": 1, ".iteration": 0}
    for start in range(0, draws.shape[1], BLOCK):
        for row[".iteration"], values in enumerate(draws[:, start : start + BLOCK].T.tolist(), start + 1):
            row.update(zip(names, values))
            text.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))


def read_by_polars(path: str, header: Sequence[str]) -> pa.Table:
    return pl.read_csv(path, schema=dict.fromkeys(header, pl.Float64), quote_char=None).to_arrow()


def read_by_pyarrow(path: str, header: Sequence[str]) -> pa.Table:
    types = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(header, pa.float64()), null_values=[])
    return pyarrow.csv.read_csv(pa.memory_map(path), None, pyarrow.csv.ParseOptions(quote_char=False), types)


def flat_fit(table: pa.Table, names: Sequence[str]) -> Json:
    """The last column on an intercept and the rest, by the normal equations of columns shifted to near zero."""
    shift = np.array([np.mean(column[:BLOCK].to_numpy()) for column in table.columns])

    def gram(batch: pa.RecordBatch) -> Array:
        block = np.empty((batch.num_columns + 1, batch.num_rows))
        block[0] = 1
        np.subtract(batch.to_tensor(row_major=False).to_numpy().T, shift[:, None], out=block[1:])
        return block @ block.T

    total = cast(Array, sum(POOL.map(gram, table.to_batches(BLOCK))))
    mean, root, nu, squares = conjugate(total, len(table) - len(names))
    mean[0] += shift[-1] - shift[:-1] @ mean[1:]
    root[0] -= shift[:-1] @ root[1:]
    scales = np.linalg.norm(root, axis=1).tolist()
    return {"n": len(table), "parameters": summarise(names, mean.tolist(), scales, nu, squares, QUANTILES)}
