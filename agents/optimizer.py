"""One gradient step: clip by global norm, then TensorFlow's fused RMSProp or Adam kernel."""

from collections.abc import Mapping

import numpy as np

from agents.lazy import Tensor, tf

EPSILON = 1e-5
RMSPROP_DECAY = 0.99
ADAM_DECAYS = (0.9, 0.999)


class Optimizer:
    """RMSProp is the form that A2C was published with: its accumulator starts at one, with epsilon inside the root."""

    def __init__(self, kind: str, trainable: Mapping[str, Tensor], clip_norm: float) -> None:
        self.kind, self.trainable, self.clip_norm = kind, dict(trainable), clip_norm
        self.variables = {"steps": tf.Variable(np.float32(0), trainable=False)}
        for name, variable in trainable.items():
            for slot, start in (("mean", 0), ("square", kind == "rmsprop")):
                self.variables[f"{name}/{slot}"] = tf.Variable(
                    np.full(variable.shape, start, np.float32), trainable=False
                )

    def apply(self, loss: Tensor, gradients: Mapping[str, Tensor], rates: Mapping[str, Tensor]) -> Tensor:
        """Returns the norm before clipping. If it or the loss is not finite, no weight changes."""
        norm = tf.sqrt(2 * tf.add_n([tf.nn.l2_loss(gradient) for gradient in gradients.values()]))
        finite = tf.math.is_finite(norm + loss)
        scale = tf.where(finite, self.clip_norm / tf.maximum(norm, self.clip_norm), 0.0)
        steps = self.variables["steps"].assign_add(1.0)
        powers = [tf.pow(decay, steps) for decay in ADAM_DECAYS]
        for name, gradient in gradients.items():
            variable, mean, square = (
                held.handle
                for held in (self.trainable[name], self.variables[f"{name}/mean"], self.variables[f"{name}/square"])
            )
            shared = {
                "var": variable,
                "grad": tf.math.multiply_no_nan(gradient, scale),
                "lr": tf.where(finite, rates[name], 0.0),
                "epsilon": EPSILON,
            }
            if self.kind == "adam":
                tf.raw_ops.ResourceApplyAdam(
                    m=mean,
                    v=square,
                    beta1=ADAM_DECAYS[0],
                    beta2=ADAM_DECAYS[1],
                    beta1_power=powers[0],
                    beta2_power=powers[1],
                    **shared,
                )
            else:
                tf.raw_ops.ResourceApplyRMSProp(ms=square, mom=mean, rho=RMSPROP_DECAY, momentum=0.0, **shared)
        return norm
