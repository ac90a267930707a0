u70:
  inputs:
    x: float
  forward: x / (1 + abs(x))
u71:
  inputs: &id001
    x: float
  axis: -1
  forward: exp(x - max(x)) / sum(exp(x - max(x)))
u72:
  inputs: *id001
  axis: -1
  forward: exp(log_softmax(x))
u73:
  inputs: &id002
    x: float
  axis: -1
  forward: x - max(x) - log(sum(exp(x - max(x))))
u74:
  inputs: *id002
  axis: -1
  forward: log(softmax(x))
u75:
  inputs: *id002
  axis: -1
  forward: x - logsumexp(x)
u76:
  inputs:
    x: numeric
  axis: all
  forward: max(x) + log(sum(exp(x - max(x))))
u77:
  inputs:
    x: numeric
  forward: log(ndtr(x))
