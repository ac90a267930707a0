# These share their first lines with `log_softmax`, where the comments are.

softmax_cross_entropy:
  doc: Cross-entropy of logits against a weight for each class, which need not sum to 1.
  loss: true
  inputs:
    labels: {dtype: numeric, sample: [0, 1]}
    logits: float
  attrs:
    label_smoothing: {default: 0, check: 0 <= label_smoothing <= 1}
  axis: -1
  let:
    top: max(logits)
    shifted: where(logits == where(isinf(top), top, inf), 0, logits - top)
    odds: exp(shifted)
    ties: sum(logits == top)
    others: sum(where(logits == top, 0, odds)) + (ties - 1)
    log_total: where(top == -inf, inf, log1p(others))
    scale: where(top == -inf, 0, 1 / (1 + others))
    targets: labels * (1 - label_smoothing) + label_smoothing / row_size
    mass: sum(targets)
    other_mass: sum(where(logits == top, 0, targets))
    alone: where(ties == 1 and top > -inf, top, inf - inf)
  forward: weigh(mass, log_total) - sum(weigh(targets, shifted))
  grad:
    logits: >
      dout * where(logits == alone, (other_mass - (mass - other_mass) * others) * scale,
                   odds * (mass * scale) - targets)
    labels: dout * weigh(1 - label_smoothing, log_total - shifted)
  hess:
    logits: mass * scale * scale * odds * where(logits == top, others, 1 + others - odds)
  names: {nd4j: softmax_cross_entropy_loss}
  examples:
    - {labels: [[0, 1]], logits: [[3, 3]], out: 0.6931471805599453}

sparse_softmax_cross_entropy:
  doc: Cross-entropy of logits against the index of each row's class.
  loss: true
  reduction: none
  inputs:
    logits: float
    labels: {dtype: integer, per: row, check: 0 <= labels < row_size}
  axis: -1
  let:
    top: max(logits)
    shifted: where(logits == where(isinf(top), top, inf), 0, logits - top)
    odds: exp(shifted)
    others: sum(where(logits == top, 0, odds)) + (sum(logits == top) - 1)
    log_total: where(top == -inf, inf, log1p(others))
    scale: where(top == -inf, 0, 1 / (1 + others))
    picked: sum(where(row_index == labels, logits, 0))
    lead: where(picked == top and isinf(top), 0, top - picked)
    label_slope: where(picked == top and others < 1, -others * scale, exp(-lead) * scale - 1)
  forward: lead + log_total
  grad:
    logits: dout * where(row_index == labels, where(top == -inf, -1, label_slope), odds * scale)
  hess:
    logits: scale * scale * odds * where(logits == top, others, 1 + others - odds)
  names: {nd4j: sparse_softmax_cross_entropy_loss_with_logits}
  examples:
    - {logits: [[3, 3]], labels: [1], out: [0.6931471805599453]}
