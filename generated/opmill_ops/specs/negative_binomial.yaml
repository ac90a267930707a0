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

# From 3 on, where a difference would cancel, these two are rational functions of v.
# Their coefficients are minimax fits for 0 <= v <= 1 / 9, by Remez's exchange.

_stirling_error:
  doc: What Stirling's formula leaves out of `lgamma(x)`.
  inputs: {x: float}
  let:
    u: 1 / maximum(x, 3)
    v: u * u
    top: >
      0.08333333333333308 + v * (0.6985569029101752 + v * (1.4428811351169528 + v *
      (0.7369752856323841 + v * 0.047705757938237905)))
    bottom: >
      1 + v * (8.416016168253357 + v * (17.585583684563808 + v * (9.356879835429647 +
      v * 0.766898634462116)))
  forward: where(x < 3, lgamma(x) - (x - 0.5) * log(x) + x - log(2 * pi) / 2, u * top / bottom)

_digamma_gap:
  doc: "`log(x) - digamma(x)`, accurate for large `x`."
  inputs: {x: float}
  let:
    u: 1 / maximum(x, 3)
    v: u * u
    top: >
      0.0833333333333331 + v * (1.0480840959577775 + v * (3.588503367176963 + v *
      (3.6035160600295466 + v * (0.6916483525473391 + v * -0.017956639291889606))))
    bottom: >
      1 + v * (12.677009151491001 + v * (44.28212227424593 + v * (47.116737775285884 +
      v * 11.445727598223588)))
  forward: where(x < 3, log(x) - digamma(x), u / 2 + v * top / bottom)
