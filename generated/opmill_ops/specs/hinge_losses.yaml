hinge_loss:
  doc: The margin loss of a support vector machine, for labels of 0 and 1.
  loss: true
  inputs:
    labels: {dtype: numeric, check: labels == 0 or labels == 1}
    predictions: float
  let:
    side: 2 * labels - 1
    shortfall: 1 - side * predictions
    active: heaviside(shortfall, 0)
  forward: maximum(shortfall, 0)
  grad:
    predictions: -weigh(side * active, dout)
    labels: -2 * weigh(active, dout * predictions)
  names: {nd4j: hinge_loss}
  examples:
    - {labels: [1, 0, 1], predictions: [0.25, 0.5, 3], reduction: none, out: [0.75, 1.5, 0]}

squared_hinge_loss:
  doc: The square of `hinge_loss`, for labels of 0 and 1.
  loss: true
  inputs:
    labels: {dtype: numeric, check: labels == 0 or labels == 1}
    predictions: float
  let:
    side: 2 * labels - 1
    shortfall: maximum(1 - side * predictions, 0)
  forward: shortfall * shortfall
  grad:
    predictions: -2 * dout * side * shortfall
    labels: -4 * dout * weigh(shortfall, predictions)
  hess:
    predictions: 2 * sign(shortfall)
  examples:
    - {labels: [1, 0, 1], predictions: [0.25, 0.5, 3], reduction: none, out: [0.5625, 2.25, 0]}
