# Writes psis.json: Rscript psis.R. The ratios are those of psis_test.go, which needs no random numbers.
library(loo)
ratios <- function(n, shape) {
  u <- (seq_len(n) * 0.6180339887498949) %% 1
  (1 + 0.3 * sin(seq_len(n))) * u^-shape
}
cases <- mapply(function(n, shape) {
  fit <- suppressWarnings(psis(log(ratios(n, shape)), r_eff = 1))
  w <- as.vector(weights(fit, log = FALSE))
  sprintf('{"draws": %d, "shape": %g, "k": %.15g, "largest": %.15g, "mean": %.15g}',
          n, shape, pareto_k_values(fit), max(w), sum(w * cos(seq_len(n))))
}, c(30, 100, 1000, 4000, 4000, 4000, 20000), c(0.5, 0.3, 0.6, 0.05, 0.7, 1.5, 0.4))
cat(sprintf('{"loo": "%s", "cases": [\n%s\n]}\n', packageVersion("loo"), paste(cases, collapse = ",\n")),
    file = "psis.json")
