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

# In these three, a rare condition guards a reduction that another one feeds.
top_or_ties:
  inputs: {x: float}
  axis: -1
  let:
    half: max(x) / 2
    ties: sum(x / 2 == half)
  forward: where(rare(min(x) < -1000), ties, max(x))
  grad:
    x: where(rare(min(x) < -1000), 0, dout * (x / 2 == half) / ties)

sum_or_variance:
  inputs: {x: float}
  axis: -1
  forward: where(rare(max(x - max(x) / 2) > 1000), mean((x - mean(x)) ** 2), sum(x))

outliers_to_variance:
  inputs: {x: float}
  axis: -1
  forward: where(rare(x > 1000), mean((x - mean(x)) ** 2), x)

steep_loss:
  doc: Least at a score of 20 more than the label, and undefined from 100 on.
  loss: true
  inputs: {labels: numeric, predictions: {dtype: float, sample: [19, 21]}}
  let:
    gap: 5 * (labels + 20 - predictions)
  forward: where(predictions < 100, exp(gap) - gap, inf)
  grad:
    predictions: dout * 5 * (1 - exp(gap))
