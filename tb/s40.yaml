u40:
  inputs:
    x: numeric
  attrs:
    ddof: 0
  axis: all
  forward: sqrt(sum((x - mean(x)) ** 2) / (row_size - ddof))
u41:
  inputs:
    x: float
    scale:
      dtype: float
      default: 1
    bias:
      dtype: float
      default: 0
  attrs:
    epsilon:
      default: 1e-5
      check: epsilon >= 0
  axis: -1
  forward: (x - mean(x)) / sqrt(var(x) + epsilon) * scale + bias
u42:
  inputs: &id001
    x: float
  axis: -1
  forward: x / sqrt(sum(x * x))
u43:
  inputs: *id001
  axis: -1
  forward: x / norm2(x)
u44:
  inputs:
    x: float
    scale:
      dtype: float
      default: 1
  attrs:
    epsilon:
      default: 1e-5
      check: epsilon >= 0
  axis: -1
  forward: x / sqrt(mean(x ** 2) + epsilon) * scale
u45:
  inputs:
    x: float
  attrs:
    max_norm:
      check: max_norm >= 0
  axis: -1
  forward: x * minimum(1, max_norm / norm2(x))
u46:
  inputs:
    x: numeric
  axis: all
  forward: sum(abs(x))
u47:
  inputs:
    x: numeric
  axis: all
  forward: sqrt(sum(x ** 2))
u48:
  inputs:
    x: numeric
  axis: all
  forward: max(abs(x))
u49:
  inputs:
    x: numeric
  attrs:
    p:
      check: p >= 1
  axis: all
  forward: sum(abs(x) ** p) ** (1 / p)
