float:
  doc: |
    """Quotes", 'more', {{ braces }}, {% tags %}, \N{DASH} \x and a last backslash \
  inputs: {int: float, double: float, step: float, exp: float, read: float}
  attrs: {power: 2}
  forward: int + 2 * double + 3 * step + exp(exp) + read * power
  names: {onnx: '"); raise SystemExit #'}

sum:
  inputs: {größe: float, 長さ: float, self: float}
  attrs: {σ: 0.5}
  axis: all
  let: {größe_2: größe * 長さ, tile: sum(größe_2 * self)}
  forward: tile * σ

print:
  inputs:
    x: float
    _rt: {dtype: float, default: 2}
    _print_op: {dtype: numeric, default: -1}
  forward: x * _rt + _print_op

annotations:
  inputs: {x: float, unused: float}
  attrs: {spare: 1}
  forward: 7

greek:
  inputs: {µ: float}
  attrs: {ϵ: 1}
  forward: µ * ϵ
  examples:
    - {µ: 2, ϵ: 3, out: 6}

pick:
  inputs:
    x: float
    position: {dtype: integer, per: row, default: 0}
    negate: {dtype: bool, default: false}
    scale: {dtype: float, rank: 1, default: 1}
  axis: -1
  forward: sum(where(row_index == position, where(negate, -x, x) * scale, 0))
  examples:
    - {x: [3, 4], out: 3}

half: {inputs: {count: integer}, forward: count / 2}

same_id:
  inputs: {x: float, first: integer, second: integer, enabled: bool}
  forward: where(first == second and enabled, x, -x)

tempered:
  inputs:
    x: float
    temperature: {dtype: float, per: row, check: temperature > 0}
  axis: -1
  forward: exp(x / temperature - max(x / temperature)) * temperature

centred_loss:
  loss: true
  inputs: {labels: numeric, predictions: float}
  axis: -1
  forward: (predictions - mean(predictions) - labels) ** 2

length:
  inputs: {x: float}
  axis: -1
  forward: row_size + 0 * sum(row_index)

daily:
  inputs:
    hours: {dtype: float, rank: 2}
    scale: {dtype: float, rank: 1}
  axis: -1
  check: row_size == 24
  forward: sum(hours * scale)
  grad: {scale: null}

ten_classes:
  loss: true
  inputs: {labels: numeric, predictions: float}
  axis: -1
  check: row_size == 10
  forward: sum((predictions - labels) ** 2)

# Most examples cost nothing, so moving a weight off 0 makes no jump in their mean.
mostly_zero_loss:
  loss: true
  inputs: {x: float}
  axis: -1
  forward: sum(maximum(x - 1.5, 0) ** 2)

picked_loss:
  loss: true
  inputs:
    logits: float
    labels: {dtype: integer, per: row, sample: [-1, 3]}
  axis: -1
  forward: -sum(where(row_index == labels, (1 - softmax(logits)) ** 2 * log_softmax(logits), 0))

first_length:
  inputs: {x: float, y: float}
  axis: -1
  forward: sqrt(sum(where(row_index == 0, x * x + y * y, 0)))

unit: {inputs: {x: float}, axis: -1, forward: x / max(abs(x))}

powered_error:
  loss: true
  inputs: {x: float}
  attrs: {k: 2.5}
  forward: abs(x) ** k
