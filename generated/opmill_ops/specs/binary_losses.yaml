log_loss:
  doc: Binary cross-entropy of probabilities. `epsilon` keeps the logarithms finite.
  loss: true
  inputs:
    labels: {dtype: numeric, sample: [0, 1]}
    predictions: {dtype: float, sample: [0.05, 0.95]}
  attrs:
    epsilon: {default: 1e-7, check: epsilon >= 0}
  let:
    hit: predictions + epsilon
    miss: 1 - predictions + epsilon
    # Near 1, a rounded sum has lost what its logarithm is made of, so put that back.
    log_hit: log(hit) + where(0.5 < hit < 2, (predictions - hit + epsilon) / hit, 0)
    log_miss: log(miss) + where(0.5 < miss < 2, (1 - miss - predictions + epsilon) / miss, 0)
  forward: -weigh(labels, log_hit) - weigh(1 - labels, log_miss)
  grad:
    predictions: dout * (weigh(1 - labels, 1 / miss) - weigh(labels, 1 / hit))
    labels: dout * (log_miss - log_hit)
  names: {nd4j: log_loss}
  examples:
    - {labels: [1, 0], predictions: [0.5, 0.5], epsilon: 0, out: 0.6931471805599453}

sigmoid_cross_entropy:
  doc: Binary cross-entropy of logits. `label_smoothing` moves the labels towards 1/2.
  loss: true
  inputs:
    labels: {dtype: numeric, sample: [0, 1]}
    logits: float
  attrs:
    label_smoothing: {default: 0, check: 0 <= label_smoothing <= 1}
  let:
    odds: exp(-abs(logits))
    # The class that the logit speaks against: its probability, and its share of the label.
    unlikely: odds / (1 + odds)
    share: where(logits < 0, labels, 1 - labels) * (1 - label_smoothing) + label_smoothing / 2
  forward: weigh(share, abs(logits)) + log1p(odds)
  grad:
    logits: dout * where(logits < 0, unlikely - share, share - unlikely)
    labels: -dout * weigh(1 - label_smoothing, logits)
  hess:
    logits: unlikely / (1 + odds)
  names: {nd4j: sigm_cross_entropy_loss}
  examples:
    - {labels: [1, 0], logits: [0, 0], out: 0.6931471805599453}

weighted_cross_entropy_with_logits:
  doc: Binary cross-entropy of logits, with the positive class's term scaled by `pos_weight`.
  loss: true
  reduction: none
  inputs:
    targets: {dtype: numeric, sample: [0, 1]}
    logits: float
    pos_weight: {dtype: numeric, broadcast: true, sample: [0.5, 3]}
  let:
    odds: exp(-abs(logits))
    positive: pos_weight * targets
    negative: 1 - targets
    share: where(logits < 0, positive, negative)
    pull: where(logits < 0, negative * odds - positive, negative - positive * odds)
  forward: weigh(share, abs(logits)) + (positive + negative) * log1p(odds)
  grad:
    logits: dout * (pull / (1 + odds))
    targets: dout * (weigh(pos_weight, softplus(-logits)) - softplus(logits))
    pos_weight: dout * where(isnan(logits), logits, weigh(targets, softplus(-logits)))
  hess:
    logits: (positive + negative) * odds / (1 + odds) ** 2
  names: {nd4j: weighted_cross_entropy_with_logits}
  examples:
    - {targets: [1], logits: [0], pos_weight: 2, out: [1.3862943611198906]}
    - {targets: [0], logits: [0], pos_weight: 2, out: [0.6931471805599453]}

sigmoid_focal_loss:
  doc: >
    `sigmoid_cross_entropy` that plays down easy examples, the more so as `gamma` grows.
    `alpha` weights the positive class, and `1 - alpha` the negative.
  loss: true
  inputs:
    labels: {dtype: numeric, sample: [0, 1]}
    logits: float
  attrs:
    gamma: {default: 2.0, check: 0 <= gamma < inf}
    alpha: {default: 0.25, check: 0 <= alpha <= 1}
  let:
    odds: exp(-abs(logits))
    likely: 1 / (1 + odds)
    unlikely: odds * likely
    share: where(logits < 0, labels, 1 - labels)
    cross_entropy: weigh(share, abs(logits)) + log1p(odds)
    residual: where(logits < 0, unlikely - share, share - unlikely)
    balance: alpha * labels + (1 - alpha) * (1 - labels)
    # The probability of a wrong answer, and the slopes of its logarithm.
    miss: share * likely + (1 - share) * unlikely
    miss_by_logit: (1 - 2 * labels) * likely * where(miss == 0, 1, unlikely / miss)
    miss_by_label: -tanh(logits / 2) / miss
    focus: miss ** gamma
    factor: balance * focus
    pull: gamma * miss_by_logit
    bend: (gamma - 1) * miss_by_logit - tanh(logits / 2)
    # The labels' gradient is gathered by powers of the logit, which may be infinite.
    factor_by_label: 2 * alpha - 1 + where(miss == 0, 0, balance * gamma * miss_by_label)
    linear_by_label: factor_by_label * share - balance * sign(logits)
  forward: weigh(factor, cross_entropy)
  grad:
    logits: dout * factor * (weigh(pull, cross_entropy) + residual)
    labels: dout * weigh(focus, factor_by_label * log1p(odds) + weigh(linear_by_label, abs(logits)))
  hess:
    logits: factor * (weigh(pull, bend * cross_entropy + 2 * residual) + likely * unlikely)
  examples:
    - {labels: [1], logits: [0], out: 0.04332169878499658}
    - {labels: [0], logits: [0], out: 0.12996509635498973}
