"""Each workload: its data, its request to the service, and its peers."""

import contextlib
import io
import itertools
import math
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import orjson
import polars as pl
import pyarrow as pa

import numpy_peers
from client import Server
from measure import (
    CORES,
    REPEAT_BUDGET_SECONDS,
    REPEATS,
    Array,
    Draws,
    Estimate,
    Failure,
    Json,
    Result,
    best_of,
    from_draws,
    from_summary,
    timed,
)

HERE = Path(__file__).resolve().parent
ARROW, NDJSON = "application/vnd.apache.arrow.stream", "application/x-ndjson"
PRIOR_SD, NU, SIGMA2 = 0.5, 4.0, 1.0
R_PRIOR = {"prior_sd": PRIOR_SD, "nu": NU, "sigma2": SIGMA2}
SERVICE_CHAINS = 4
TARGET_ESS = 400

encode = partial(orjson.dumps, option=orjson.OPT_SERIALIZE_NUMPY)


@dataclass
class Workload:
    unit: str  # a rate, or "s" where less is better
    service: Callable[[Server], Result]
    peers: dict[str, Callable[[], Result]]  # the fastest first; it is the reference for agreement

    def format(self, figure: float) -> str:
        return f"{figure:,.{0 if figure >= 100 else 2}f} {self.unit}"


@dataclass
class Regression:
    names: list[str]
    xy: Array  # the design matrix, then y

    def request(self, **fields: object) -> Json:
        columns = {name: column for name, column in zip([*self.names, "y"], self.xy.T.copy()) if name != "Intercept"}
        terms = self.names[1:] if self.names[0] == "Intercept" else ["0", *self.names]
        return {"data": {"columns": columns}, "formula": "y ~ " + " + ".join(terms), **fields}

    def conjugate(self) -> numpy_peers.Posterior:
        return numpy_peers.conjugate(self.xy.T @ self.xy, NU + len(self.xy), PRIOR_SD**-2, NU * SIGMA2)


def design(rng: np.random.Generator, n: int, k: int, correlation: float) -> Array:
    lags = np.abs(np.subtract.outer(np.arange(k), np.arange(k)))
    return rng.standard_normal((n, k)) @ np.linalg.cholesky(correlation**lags).T


def regression(seed: int, n: int, k: int, noise: Array | float = 1.5) -> Regression:
    rng = np.random.default_rng(seed)
    x = np.column_stack([np.ones(n), design(rng, n, k - 1, 0.5)])
    y = x @ rng.normal(0, PRIOR_SD, k) + noise * rng.standard_normal(n)
    return Regression(["Intercept", *(f"x{j}" for j in range(1, k))], np.column_stack([x, y]).round(6))


def prior(relative: bool) -> Json:
    each = {"mean": 0, "sd": PRIOR_SD}
    sigma = {"family": "inv_chi2", "nu": NU, "sigma2": SIGMA2}
    return {"coefficients": {"Intercept": each}, "default": each, "relative_to_sigma": relative, "sigma": sigma}


def scaled(draws: int, scale: float) -> int:
    """A count that splits evenly into chains, and is enough to estimate an ESS."""
    return max(64, round(draws * scale / 8) * 8)


def read_draws(body: bytes, media_type: str, names: Sequence[str], count: int) -> Draws:
    try:
        table = pl.DataFrame(pa.ipc.open_stream(body).read_all()) if media_type == ARROW else pl.read_ndjson(body)
        table = table.sort(".chain", ".iteration")
        if len(table) != count:
            raise Failure(f"{len(table):,} draws came, not {count:,}")
        return {name: table[name].to_numpy().reshape(table[".chain"].n_unique(), -1) for name in names}
    except (pa.ArrowException, pl.exceptions.PolarsError, ValueError) as error:
        raise Failure(f"unreadable draws: {str(error).splitlines()[0]}") from error


def fetch_draws(
    request: Json, names: Sequence[str], count: int, seed: int, server: Server, media_type: str = ARROW
) -> tuple[float, Draws]:
    samplings = ({"draws": count, "chains": SERVICE_CHAINS, "seed": fresh} for fresh in itertools.count(seed))
    bodies = (encode(request | {"sampling": sampling}) for sampling in samplings)
    seconds, reply = best_of(lambda: server.post("/v1/regression/draws", next(bodies), accept=media_type))
    return seconds, read_draws(reply, media_type, names, count)


def service_sampler(
    request: Json, names: Sequence[str], count: int, seed: int, media_type: str = ARROW
) -> Callable[[Server], Result]:
    return lambda server: from_draws(*fetch_draws(request, names, count, seed, server, media_type))


def numpy_sampler(names: Sequence[str], count: int, fill: Callable[[Array], Array]) -> Result:
    out = np.ones((len(names), count))
    seconds, _ = timed(lambda: fill(out))
    return from_draws(seconds, dict(zip(names, out.reshape(len(names), CORES, -1))))


def rscript(job: Json) -> tuple[Json, Array]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.json").write_bytes(encode(job | {"repeats": REPEATS, "budget": REPEAT_BUDGET_SECONDS}))
        run = subprocess.run(["Rscript", "--vanilla", HERE / "peers.R", folder], capture_output=True, text=True)
        if run.returncode:
            raise Failure(f"{job['peer']}: {run.stderr[-600:].strip()}")
        reply, draws = Path(folder, "reply.json"), Path(folder, "draws.bin")
        return orjson.loads(reply.read_bytes()), np.fromfile(draws) if draws.exists() else np.empty(0)


def r_sampler(job: Json, names: Sequence[str], peer: str, count: int, warmup: int, **fields: object) -> Result:
    """One chain a core; the time is the slower chain's, warm-up included."""
    reply, values = rscript(job | {"peer": peer, "chains": CORES, "kept": count // CORES, "warmup": warmup, **fields})
    return from_draws(reply["seconds"], dict(zip(names, values.reshape(CORES, len(names), -1).swapaxes(0, 1))))


def fastapi_load(path: str, request: Json, seconds: int) -> Result:
    """Each worker has its own socket on one port, so that the kernel spreads the connections."""
    port = 0
    with contextlib.ExitStack() as stack:
        for _ in range(CORES):
            with socket.create_server(("127.0.0.1", port), reuse_port=True) as listener:
                port, fd = listener.getsockname()[1], listener.fileno()
                command = [sys.executable, str(HERE / "fastapi_peer.py"), str(fd)]
                worker = stack.enter_context(subprocess.Popen(command, pass_fds=[fd], stdout=subprocess.PIPE))
            stack.callback(worker.kill)
            if not worker.stdout or not worker.stdout.readline():
                raise Failure("the FastAPI peer did not start")
        return Server("127.0.0.1", port).load(path, request, seconds)


def under_load(path: str, request: Json, scale: float) -> Workload:
    seconds = min(60, math.ceil(3 * scale))
    peers = {"FastAPI": partial(fastapi_load, path, request, seconds)}
    return Workload("req/s", lambda server: server.load(path, request, seconds), dict(peers))


def normal_rps(seed: int, scale: float) -> Workload:
    y = np.random.default_rng(seed).normal(5, 0.5, 30).round(6)
    return under_load("/v1/normal", {"data": {"y": y}, "prior": {"mu": 5, "kappa": 1, "nu": 3, "sigma2": 0.25}}, scale)


def regression_rps(seed: int, scale: float) -> Workload:
    return under_load("/v1/regression", regression(seed, 100, 5).request(prior=prior(True)), scale)


def conjugate_arrow(seed: int, scale: float) -> Workload:
    model, count = regression(seed, 1000, 20), scaled(1_000_000, scale)
    names = [*model.names, "sigma", "sigma2"]
    peer = partial(numpy_sampler, names, count, lambda out: numpy_peers.iid_draws(model.conjugate(), out, seed))
    return Workload("ESS/s", service_sampler(model.request(prior=prior(True)), names, count, seed), {"NumPy": peer})


def conjugate_ndjson(seed: int, scale: float) -> Workload:
    model, count = regression(seed, 1000, 20), scaled(200_000, scale)
    names = [*model.names, "sigma", "sigma2"]

    def peer(write: Callable[[Sequence[str], Array, io.BytesIO], None]) -> Result:
        out, text = np.ones((len(names), count)), io.BytesIO()

        def work() -> None:
            text.seek(0)  # repeats reuse the memory
            write(names, numpy_peers.iid_draws(model.conjugate(), out, seed), text)

        return from_draws(timed(work)[0], read_draws(text.getvalue(), NDJSON, names, count))

    return Workload(
        "ESS/s",
        service_sampler(model.request(prior=prior(True)), names, count, seed, NDJSON),
        {
            "NumPy+polars": partial(peer, numpy_peers.ndjson_by_polars),
            "NumPy+orjson": partial(peer, numpy_peers.ndjson_by_orjson),
        },
    )


def semiconjugate(seed: int, scale: float) -> Workload:
    model, count = regression(seed, 1000, 20), scaled(200_000, scale)
    names = [*model.names, "sigma"]
    peer = partial(r_sampler, {"xy": model.xy, "seed": seed, **R_PRIOR}, names, count=count, warmup=100)
    return Workload(
        "ESS/s",
        service_sampler(model.request(prior=prior(False)), names, count, seed),
        {
            "bayesm+QR": partial(peer, "runireggibbs", compress=True),
            "bayesm": partial(peer, "runireggibbs", compress=False),
            "MCMCregress+QR": partial(peer, "mcmcregress", compress=True),
            "MCMCregress": partial(peer, "mcmcregress", compress=False),
        },
    )


def groups(seed: int, scale: float) -> Workload:
    group = np.random.default_rng([seed, 1]).choice(8, 10_000, p=np.arange(1, 9) / 36)
    model, count = regression(seed, 10_000, 10, np.geomspace(0.5, 4, 8)[group]), scaled(400_000, scale)
    names = [*model.names, *(f"sigma[g{g}]" for g in range(8))]
    request = model.request(prior=prior(False), noise={"groups": "site"})
    request["data"]["columns"]["site"] = [f"g{g}" for g in group]

    def by_numpy() -> Result:
        chains = CORES * max(1, min(1000, count // 400))
        out = np.ones((count // chains, len(names), chains))
        seconds, _ = timed(lambda: numpy_peers.groups_gibbs(model.xy, group, PRIOR_SD, NU, SIGMA2, out, seed))
        return from_draws(seconds, dict(zip(names, out.transpose(1, 2, 0))))

    job = {"xy": model.xy, "group": group, "seed": seed, **R_PRIOR}
    return Workload(
        "ESS/s",
        service_sampler(request, names, count, seed),
        {
            "NumPy Gibbs": by_numpy,
            "JAGS": partial(r_sampler, job, names, "jags_groups", scaled(2000, scale), 20),
        },
    )


def constrained_mild(seed: int, scale: float) -> Workload:
    model, count = regression(seed, 1000, 10), scaled(500_000, scale)
    names, unit = [*model.names, "sigma", "sigma2"], np.eye(10)
    rows = {"x1": unit[1], "x3": unit[3], "x5 - x6": unit[5] - unit[6]}
    matrix = np.array(list(rows.values()))
    pilot = matrix @ numpy_peers.iid_draws(model.conjugate(), np.ones((12, 20_000)), seed + 1)[:10]
    centre, spread = pilot.mean(axis=1), pilot.std(axis=1)
    bounds = (centre + spread * np.quantile(((pilot.T - centre) / spread).min(axis=1), 0.8)).round(6)
    request = model.request(prior=prior(True), constraints=[f"{row} >= {b:.6f}" for row, b in zip(rows, bounds)])

    def fill(out: Array) -> Array:
        return numpy_peers.rejection_draws(model.conjugate(), matrix, bounds, out, seed)

    peers = {"NumPy rejection": partial(numpy_sampler, names, count, fill)}
    return Workload("ESS/s", service_sampler(request, names, count, seed), dict(peers))


def ordered_problem(seed: int) -> Regression:
    """Twenty equal coefficients, so that any one ordering of them is most unlikely."""
    rng = np.random.default_rng(seed)
    x = design(rng, 200, 20, 0.7)
    y = 0.3 * x.sum(axis=1) + rng.standard_normal(200)
    return Regression([f"x{j}" for j in range(1, 21)], np.column_stack([x, y]).round(6))


def constrained_hard(seed: int, scale: float) -> Workload:
    model, count = ordered_problem(seed), scaled(200_000, scale)
    request = model.request(noise={"sd": 1}, constraints=[" <= ".join(model.names)])
    job = {"xy": model.xy, "sd": 1, "seed": seed}
    peers = {"tmvtnorm Gibbs": partial(r_sampler, job, model.names, "tmvtnorm_ordered", count, 500)}
    return Workload("ESS/s", service_sampler(request, model.names, count, seed), dict(peers))


def mixed(seed: int, y: Array, slope: str, x: Array, factors: Json, effects: bool) -> tuple[Json, Json, list[str]]:
    """The request, the R job and the parameters' names for y ~ slope + (1 | g) + ..."""
    tau_scale = float(np.std(y, ddof=1))
    request = {
        "data": {"columns": {"y": y, slope: x, **factors}},
        "formula": " + ".join([f"y ~ {slope}", *(f"(1 | {g})" for g in factors)]),
        "prior": {"tau": {g: {"family": "half_t", "nu": 3, "scale": tau_scale} for g in factors}},
    }
    names = ["Intercept", slope, "sigma", *(f"tau[{g}]" for g in factors)]
    if effects:
        names += [f"{g}[{level}]" for g, column in factors.items() for level in sorted(set(column))]
    else:
        request["select"] = names
    job = {"y": y, "x": x, "factors": factors, "tau_scale": tau_scale, "effects": effects, "seed": seed}
    return request, job, names


def hierarchical(seed: int, scale: float) -> Workload:
    rng, count = np.random.default_rng(seed), scaled(40_000, scale)
    shares = rng.lognormal(0, 1.1, 85)
    county = np.repeat(np.arange(85), 1 + rng.multinomial(919 - 85, shares / shares.sum()))
    floor = (rng.random(919) < 0.17).astype(float)
    y = (1.46 - 0.69 * floor + rng.normal(0, 0.33, 85)[county] + rng.normal(0, 0.76, 919)).round(6)
    request, job, names = mixed(seed, y, "floor", floor, {"county": [f"c{c:02}" for c in county]}, effects=True)
    peer = partial(r_sampler, job, names)
    return Workload(
        "ESS/s",
        service_sampler(request, names, count, seed),
        {
            "JAGS": partial(peer, "jags_mixed", count, 200),
            "MCMCglmm": partial(peer, "mcmcglmm", count, 200),
            "rstanarm": lambda: replace(peer("rstanarm_lmer", scaled(8000, scale), 300), estimates={}),
        },
    )


def insteval(seed: int) -> tuple[Json, Json, list[str]]:
    data, _ = rscript({"peer": "insteval"})
    y, service = np.array(data["y"], float), np.array(data["service"], float)
    return mixed(seed, y, "service", service, {g: data[g] for g in "sd"}, effects=False)


def crossed(seed: int, scale: float) -> Workload:
    request, job, names = insteval(seed)
    peer = partial(r_sampler, job, names)
    return Workload(
        "ESS/s",
        service_sampler(request, names, scaled(2000, scale), seed),
        {
            "MCMCglmm": partial(peer, "mcmcglmm", scaled(200, scale), 10),
            "JAGS": partial(peer, "jags_mixed", scaled(200, scale), 10),
        },
    )


def crossed_lmer(seed: int, _scale: float) -> Workload:
    request, job, names = insteval(seed)

    def service(server: Server) -> Result:
        count = TARGET_ESS
        while count <= 100 * TARGET_ESS:
            seconds, draws = fetch_draws(request, names, count, seed, server)
            result = from_draws(seconds, draws)
            if (ess := result.figure * seconds) >= TARGET_ESS:
                return replace(result, figure=seconds)
            count = scaled(count, min(4, 1.15 * TARGET_ESS / ess))
        raise Failure(f"no ESS of {TARGET_ESS}: {result.note}")

    def lmer() -> Result:
        reply, values = rscript(job | {"peer": "lmer_estimate", "chains": 1})
        gap = 0.001  # on these data a REML estimate is about this close to the posterior mean
        estimates = {f"mean of {name}": Estimate(value, gap) for name, value in zip(names, values)}
        return Result(reply["seconds"], "a point estimate, no posterior", estimates)

    return Workload("s", service, {"lme4::lmer": lmer})


def csv_fit(seed: int, scale: float) -> Workload:
    model = regression(seed, scaled(1_000_000, scale), 20)
    header = [*model.names[1:], "y"]
    text = pl.DataFrame(model.xy[:, 1:], header, orient="row").write_csv(float_precision=6).encode()

    def result(seconds: float, summary: Json) -> Result:
        return from_summary(len(model.xy) / seconds, f"{len(text) / 1e6:.0f} MB in {seconds:.3f} s", summary)

    def service(server: Server) -> Result:
        mark = b"credence-bench-7f3a9c51e2d84b06"
        part = b"--" + mark + b'\r\nContent-Disposition: form-data; name="%s"%s\r\n\r\n%s\r\n'
        body = part % (b"request", b"", encode({"formula": "y ~ " + " + ".join(header[:-1])}))
        body += part % (b"data", b'; filename="data.csv"\r\nContent-Type: text/csv', text) + b"--" + mark + b"--\r\n"
        content_type = f"multipart/form-data; boundary={mark.decode()}"
        seconds, reply = best_of(lambda: server.post("/v1/regression", body, content_type))
        return result(seconds, orjson.loads(reply))

    def peer(read: Callable[[str, Sequence[str]], pa.Table]) -> Result:
        with tempfile.NamedTemporaryFile(suffix=".csv") as file:  # mapped from the page cache, which beats bytes
            Path(file.name).write_bytes(text)
            return result(*timed(lambda: numpy_peers.flat_fit(read(file.name, header), model.names)))

    return Workload(
        "rows/s",
        service,
        {
            "polars+NumPy": partial(peer, numpy_peers.read_by_polars),
            "pyarrow+NumPy": partial(peer, numpy_peers.read_by_pyarrow),
        },
    )


WORKLOADS: dict[str, Callable[[int, float], Workload]] = {
    build.__name__.replace("_", "-"): build
    for build in (
        normal_rps,
        regression_rps,
        conjugate_arrow,
        conjugate_ndjson,
        semiconjugate,
        groups,
        constrained_mild,
        constrained_hard,
        hierarchical,
        crossed,
        crossed_lmer,
        csv_fit,
    )
}
