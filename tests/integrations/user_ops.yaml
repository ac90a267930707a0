# Shapes of kernel, and of loss, that the catalogue does not have.

spread:
  inputs:
    x: float
    level: {dtype: float, per: row}
  axis: -1
  forward: level * (max(x) - min(x)) + prod(1 + x / 8) + sum(x * row_index) / row_size

share:
  inputs:
    x: {dtype: float, sample: [1, 2]}
  axis: -1
  check: sum(x) > 0
  forward: x * row_index

flat_mean:
  inputs:
    x: {dtype: float, sample: [1, 2]}
  axis: -1
  check: x < 10 * mean(x)
  forward: mean(x)

centred_loss:
  loss: true
  inputs:
    truth: {dtype: numeric, check: truth > -5}
    guess: float
  axis: -1
  forward: (guess - mean(guess) - truth) ** 2

two_floats_loss:
  loss: true
  inputs:
    clicked: bool
    odds: float
    price: {dtype: float, broadcast: true}
  forward: (odds - where(clicked, price, 0)) ** 2
  grad:
    price: null

normal_loss:
  loss: true
  inputs:
    outcome: {dtype: numeric, per: row}
    predictions: float
  axis: -1
  let:
    centre: sum(where(row_index == 0, predictions, 0))
    log_spread: sum(where(row_index == 1, predictions, 0))
  forward: log_spread + ((outcome - centre) * exp(-log_spread)) ** 2 / 2
