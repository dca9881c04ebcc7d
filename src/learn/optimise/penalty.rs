//! The elastic net, with a strength for each parameter.

/// Σ l2ⱼ θⱼ² / 2 + Σ l1ⱼ |θⱼ|
#[derive(Clone, Debug)]
pub struct Penalty {
    pub l2: Vec<f64>,
    /// Empty when the penalty is smooth.
    pub l1: Vec<f64>,
}

impl Penalty {
    pub fn is_smooth(&self) -> bool {
        self.l1.is_empty()
    }

    pub fn cost(&self, theta: &[f64]) -> f64 {
        // Four sums, so that the compiler can vectorise them.
        let (mut sums, (l2, l2_rest)) = ([0.0; 4], self.l2.as_chunks::<4>());
        let (quads, rest) = theta.as_chunks::<4>();
        for (l2, theta) in l2.iter().zip(quads) {
            (0..4).for_each(|lane| sums[lane] += l2[lane] * theta[lane] * theta[lane]);
        }
        sums[0] += l2_rest.iter().zip(rest).map(|(l2, theta)| l2 * theta * theta).sum::<f64>();
        sums.iter().sum::<f64>() / 2.0 + self.absolute_cost(theta)
    }

    pub(super) fn absolute_cost(&self, theta: &[f64]) -> f64 {
        self.l1.iter().zip(theta).map(|(l1, theta)| l1 * theta.abs()).sum()
    }

    /// Adds the gradient of the squared part.
    pub(super) fn add_gradient(&self, theta: &[f64], gradient: &mut [f64]) {
        for ((gradient, l2), theta) in gradient.iter_mut().zip(&self.l2).zip(theta) {
            *gradient += l2 * theta;
        }
    }

    /// The whole cost's shortest subgradient, from the gradient of its smooth part. It is zero at
    /// the minimum.
    pub fn subgradient(&self, theta: &[f64], smooth: &[f64]) -> Vec<f64> {
        let mut gradient = smooth.to_vec();
        for ((gradient, &l1), &theta) in gradient.iter_mut().zip(&self.l1).zip(theta) {
            *gradient =
                if theta == 0.0 { shrink(*gradient, l1) } else { *gradient + l1.copysign(theta) };
        }
        gradient
    }
}

/// Moves `value` towards zero by `amount`, and no further.
pub(super) fn shrink(value: f64, amount: f64) -> f64 {
    value - value.max(-amount).min(amount)
}
