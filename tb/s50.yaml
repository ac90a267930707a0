u50:
  inputs:
    x: float
  forward: maximum(x, 0)
u51:
  inputs:
    x:
      dtype: float
      sample:
      - -3
      - 9
  forward: minimum(maximum(x, 0), 6)
u52:
  inputs:
    x: float
  forward: clip(x, -1, 1)
u53:
  inputs: &id001
    x: float
  attrs: &id002
    alpha:
      default: 0.01
      check: isfinite(alpha)
  forward: where(x > 0, x, alpha * x)
u54:
  inputs: *id001
  attrs: *id002
  forward: maximum(x, alpha * x)
u55:
  inputs: &id003
    x: float
  attrs: &id004
    alpha:
      default: 1.0
      check: isfinite(alpha)
  forward: where(x > 0, x, alpha * (exp(x) - 1))
u56:
  inputs: *id003
  attrs: *id004
  forward: where(x > 0, x, alpha * expm1(x))
u57:
  inputs:
    x: numeric
  axis: all
  forward: prod(x)
u58:
  inputs:
    x: numeric
  axis: all
  forward: max(x)
u59:
  loss: true
  inputs:
    labels: numeric
    predictions: float
  forward: abs(predictions - labels)
