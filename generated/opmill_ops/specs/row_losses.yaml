cosine_distance:
  doc: One less the dot product. It expects unit vectors, and does not normalise them.
  loss: true
  inputs:
    labels: numeric
    predictions: float
  axis: -1
  forward: 1 - sum(weigh(labels, predictions))
  grad:
    predictions: -dout * labels
    labels: -dout * predictions
  names: {nd4j: cosine_distance_loss}
  examples:
    - {labels: [[1, 0]], predictions: [[0.6, 0.8]], out: 0.4}

mean_pairwise_squared_error:
  doc: The mean, over all pairs in a row, of the squared difference between their errors.
  loss: true
  inputs:
    labels: numeric
    predictions: float
  axis: non_batch
  let:
    error: predictions - labels
    factor: where(row_size > 1, 2 / (row_size - 1), 0)
    slope: 2 * factor * _deviation(error)
  forward: factor * _scatter(error)
  grad:
    predictions: dout * slope
    labels: -dout * slope
  names: {nd4j: mean_pairwssqerr_loss}
  examples:
    - {labels: [[0, 0, 0]], predictions: [[0, 1, 3]], out: 4.666666666666667}
