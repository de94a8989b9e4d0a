# The R peers. Usage: Rscript peers.R FOLDER
# Reads FOLDER/job.json; writes reply.json and, for a sampler, draws.bin (iteration, then parameter, then chain).
# Each peer loads its packages and returns a function of the seed; only that function is timed.

folder <- commandArgs(trailingOnly = TRUE)[1]
job <- jsonlite::fromJSON(file.path(folder, "job.json"))

# Least squares needs only the triangle of a QR; the rows that go are added back as prior degrees of freedom.
regression_data <- function() {
  xy <- if (job$compress) qr.R(qr(job$xy)) else job$xy
  list(x = xy[, -ncol(xy)], y = xy[, ncol(xy)], nu = job$nu + nrow(job$xy) - nrow(xy))
}

mcmcregress <- function() {
  loadNamespace("MCMCpack")
  function(seed) {
    d <- regression_data()
    fit <- MCMCpack::MCMCregress(y ~ 0 + x, d[c("x", "y")], burnin = job$warmup, mcmc = job$kept, seed = seed,
                                 B0 = job$prior_sd^-2, c0 = d$nu, d0 = job$nu * job$sigma2)
    fit[, ncol(fit)] <- sqrt(fit[, ncol(fit)])
    fit
  }
}

runireggibbs <- function() {
  loadNamespace("bayesm")
  function(seed) {
    d <- regression_data()
    k <- ncol(d$x)
    prior <- list(betabar = numeric(k), A = diag(job$prior_sd^-2, k), nu = d$nu, ssq = job$nu * job$sigma2 / d$nu)
    fit <- bayesm::runiregGibbs(list(y = d$y, X = d$x), prior, list(R = job$warmup + job$kept, nprint = 0))
    cbind(fit$betadraw, sqrt(fit$sigmasqdraw))[-seq_len(job$warmup), ]
  }
}

# Gibbs on the successive differences, where an ordering is a box, and on a level that is independent of them.
tmvtnorm_ordered <- function() {
  loadNamespace("tmvtnorm")
  function(seed) {
    k <- ncol(job$xy) - 1
    x <- job$xy[, 1:k]
    precision <- crossprod(x) / job$sd^2
    centre <- solve(precision, crossprod(x, job$xy[, k + 1]) / job$sd^2)
    map <- rbind(colSums(precision) / sum(precision), diff(diag(k)))
    back <- solve(map)
    z <- tmvtnorm::rtmvnorm(job$kept, drop(map %*% centre), H = crossprod(chol(precision) %*% back),
                            lower = c(-Inf, numeric(k - 1)), algorithm = "gibbs", burn.in.samples = job$warmup)
    tcrossprod(z, back)
  }
}

jags <- function(model, data, monitors) {
  loadNamespace("rjags")
  rjags::load.module("glm", quiet = TRUE)
  function(seed) {
    inits <- list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = seed)
    fit <- rjags::jags.model(textConnection(model), data, inits, n.adapt = 0, quiet = TRUE)
    rjags::adapt(fit, job$warmup, end.adaptation = TRUE, progress.bar = "none")
    if (fit$iter() == 0) update(fit, job$warmup, progress.bar = "none")
    draws <- rjags::jags.samples(fit, monitors, job$kept, progress.bar = "none")
    do.call(cbind, lapply(draws[monitors], function(values) t(matrix(values, ncol = job$kept))))
  }
}

jags_groups <- function() {
  k <- ncol(job$xy) - 1
  jags("model {
    for (i in 1:length(y)) { y[i] ~ dnorm(inprod(x[i, ], beta), weight[g[i]]) }
    for (j in 1:k) { beta[j] ~ dnorm(0, prior_sd^-2) }
    for (j in 1:max(g)) { weight[j] ~ dgamma(nu / 2, nu * sigma2 / 2); sigma[j] <- weight[j]^-0.5 }
  }", c(list(x = job$xy[, 1:k], y = job$xy[, k + 1], g = job$group + 1, k = k), job[c("prior_sd", "nu", "sigma2")]),
  c("beta", "sigma"))
}

# The mixed models are y ~ x + (1 | g) for each g of job$factors, with half-t(3, job$tau_scale) priors.
# Their columns are the two coefficients, sigma, each tau and, if job$effects, the group effects.
mixed_data <- function() data.frame(y = job$y, x = job$x, lapply(job$factors, factor))
mixed_formula <- function() reformulate(c("x", sprintf("(1 | %s)", names(job$factors))), "y")

jags_mixed <- function() {
  d <- mixed_data()
  g <- names(job$factors)
  each <- function(text) paste(vapply(g, function(name) gsub("@", name, text), ""), collapse = "")
  model <- paste0("model {
    for (i in 1:length(y)) { y[i] ~ dnorm(beta[1] + beta[2] * x[i]", each(" + u_@[@[i]]"), ", weight) }
    for (j in 1:2) { beta[j] ~ dnorm(0, 1e-8) }
    weight ~ dgamma(1e-6, 1e-6); sigma <- weight^-0.5", each("
    for (j in 1:max(@)) { u_@[j] ~ dnorm(0, w_@) }
    w_@ ~ dscaled.gamma(scale, 3); tau_@ <- w_@^-0.5"), "}")
  jags(model, c(d[c("y", "x")], lapply(d[g], as.integer), scale = job$tau_scale),
       c("beta", "sigma", paste0("tau_", g), if (job$effects) paste0("u_", g)))
}

mcmcglmm <- function() {
  suppressMessages(library(MCMCglmm))
  d <- mixed_data()
  g <- names(job$factors)
  half_t <- list(V = 1, nu = 3, alpha.mu = 0, alpha.V = job$tau_scale^2)
  prior <- list(R = list(V = 1, nu = 0), G = setNames(rep(list(half_t), length(g)), paste0("G", seq_along(g))))
  function(seed) {
    fit <- MCMCglmm::MCMCglmm(y ~ x, reformulate(g), data = d, prior = prior, nitt = job$warmup + job$kept,
                              burnin = job$warmup, thin = 1, pr = job$effects, verbose = FALSE, DIC = FALSE,
                              saveX = FALSE, saveZ = FALSE)
    cbind(fit$Sol[, 1:2], sqrt(fit$VCV[, c("units", g)]), fit$Sol[, -(1:2)])
  }
}

# Under its own priors: it has no half-t on tau.
rstanarm_lmer <- function() {
  suppressMessages(library(rstanarm))
  d <- mixed_data()
  function(seed) {
    fit <- as.matrix(rstanarm::stan_lmer(mixed_formula(), d, chains = 1, warmup = job$warmup,
                                         iter = job$warmup + job$kept, adapt_delta = 0.8, refresh = 0, seed = seed))
    starting <- function(text) fit[, startsWith(colnames(fit), text)]
    cbind(fit[, 1:2], fit[, "sigma"], sqrt(starting("Sigma[")), if (job$effects) starting("b["))
  }
}

lmer_estimate <- function() {
  loadNamespace("lme4")
  d <- mixed_data()
  function(seed) {
    fit <- lme4::lmer(mixed_formula(), d, control = lme4::lmerControl(calc.derivs = FALSE))
    t(c(lme4::fixef(fit), sigma(fit), sqrt(unlist(lme4::VarCorr(fit))[names(job$factors)])))
  }
}

run <- function() {
  peer <- get(job$peer)()
  chain <- function(index) {
    seed <- (job$seed * job$chains + index) %% .Machine$integer.max
    set.seed(seed)
    seconds <- system.time(draws <- peer(seed), gcFirst = FALSE)[["elapsed"]]
    list(seconds = seconds, draws = as.double(draws))
  }
  times <- c()
  while (length(times) < job$repeats && sum(times) < job$budget) {
    chains <- parallel::mclapply(seq_len(job$chains), chain, mc.cores = job$chains)
    for (result in chains) if (!is.list(result)) stop(result)
    times <- c(times, max(vapply(chains, `[[`, 0, "seconds")))
  }
  writeBin(unlist(lapply(chains, `[[`, "draws")), file.path(folder, "draws.bin"))
  list(seconds = min(times))
}

reply <- if (job$peer == "insteval") lapply(lme4::InstEval[c("y", "service", "s", "d")], as.character) else run()
jsonlite::write_json(reply, file.path(folder, "reply.json"), auto_unbox = TRUE, digits = NA)
