# Written with `lgamma` alone, the likelihood is a small difference of terms that grow with the
# count and with 1 / dispersion. Stirling's formula lets those terms cancel on paper instead.

negative_binomial_loss:
  doc: >
    The full negative log-likelihood of overdispersed counts. `predictions` is the log of the mean,
    and the variance is `mean + dispersion * mean**2`.
  loss: true
  inputs:
    labels: {dtype: numeric, sample: [0, 12]}
    predictions: float
  attrs:
    dispersion: {check: 0 < dispersion < inf}
  let:
    shape: 1 / dispersion
    trials: labels + shape
    # The loss of the best prediction, which is log(labels).
    stirling_errors: _stirling_error(labels) + _stirling_error(shape) - _stirling_error(trials)
    least: (log(2 * pi * labels) + log1p(dispersion * labels)) / 2 + stirling_errors

    # The rest is symmetric in `labels` and `shape`, and cancels least when led by the smaller.
    smaller: minimum(labels, shape)
    unit: where(labels == 0, 1, smaller)
    log_ratio: predictions - log(where(labels == 0, 1, labels))
    lead: where(labels < shape, log_ratio, -log_ratio)
    # Beyond `bend` the loss is a straight line, to the last bit.
    bend: 40 + log(trials / unit)
    curved: minimum(lead, bend)
    growth: where(labels == 0, exp(curved), smaller * expm1(curved))
    excess: growth / trials
    log_term: where(abs(excess) < 1e-17, growth, trials * log1p(excess))
    straight: maximum(labels, shape) * maximum(lead - bend, 0)
    deviance: log_term - weigh(smaller, curved) + straight

    # The mean is up / down, neither of which can overflow.
    root_odds: exp(-abs(predictions) / 2)
    odds: root_odds * root_odds
    up: where(predictions < 0, odds, 1)
    down: where(predictions < 0, 1, odds)
    spread: down + dispersion * up
    surplus: where(abs(predictions) < 0.5, _surplus(labels, predictions) * down, up - labels * down)

    log_odds: predictions + log(dispersion)
    few_slope: log1p(labels) - log1p(dispersion * labels) + maximum(-predictions, log(dispersion))
    many_slope: log1p((1 - shape) / trials) + maximum(-log_odds, 0)
    small_terms: log1p(exp(-abs(log_odds))) + (_digamma_gap(trials) - _digamma_gap(labels + 1))
  forward: >
    where(labels == inf and isfinite(predictions), inf, deviance + where(labels == 0, 0, least))
  grad:
    predictions: dout * surplus / spread
    labels: dout * (where(labels < shape, few_slope, many_slope) + small_terms)
  hess:
    predictions: (1 + dispersion * labels) * (root_odds / spread) * (root_odds / spread)
  examples:
    - {labels: [0], predictions: [0], dispersion: 1, out: 0.6931471805599453}
    - {labels: [2], predictions: [0], dispersion: 1, out: 2.0794415416798357}

_stirling_error:
  doc: What Stirling's formula leaves out of `lgamma(x)`.
  inputs: {x: float}
  let:
    u: 1 / maximum(x, 8)
    v: u * u
    late_terms: 1 / 1188 - v * (691 / 360360 - v * (1 / 156 - v * (3617 / 122400)))
    series: u * (1 / 12 - v * (1 / 360 - v * (1 / 1260 - v * (1 / 1680 - v * late_terms))))
  forward: where(x < 8, lgamma(x) - (x - 0.5) * log(x) + x - log(2 * pi) / 2, series)

_digamma_gap:
  doc: "`log(x) - digamma(x)`, accurate for large `x`."
  inputs: {x: float}
  let:
    u: 1 / maximum(x, 10)
    v: u * u
    late_terms: 1 / 240 - v * (1 / 132 - v * (691 / 32760 - v / 12))
    series: u / 2 + v * (1 / 12 - v * (1 / 120 - v * (1 / 252 - v * late_terms)))
  forward: where(x < 10, log(x) - digamma(x), series)
