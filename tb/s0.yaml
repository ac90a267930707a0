u0:
  inputs:
    x: numeric
    y:
      dtype: numeric
      sample:
      - 0.25
      - 3
  forward: x / y
u1:
  inputs:
    x:
      dtype: numeric
      sample:
      - 0.25
      - 3
  forward: 1 / x
u2:
  inputs: &id001
    x:
      dtype: numeric
      sample:
      - 0.1
      - 4
  forward: 1 / sqrt(x)
u3:
  inputs: *id001
  forward: x ** -0.5
u4:
  inputs:
    x:
      dtype: numeric
      sample:
      - 0.1
      - 4
  forward: sqrt(x)
u5:
  inputs:
    x:
      dtype: numeric
      sample:
      - 0.1
      - 4
  forward: log(x)
u6:
  inputs:
    x:
      dtype: numeric
      sample:
      - -0.9
      - 3
  forward: log1p(x)
u7:
  inputs:
    x: numeric
  forward: tanh(x)
u8:
  inputs:
    x: numeric
  forward: erf(x)
u9:
  inputs:
    x: numeric
    y: numeric
  forward: log(exp(x) + exp(y))
