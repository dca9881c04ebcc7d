//! The elastic net, with a strength for each parameter, and bounds on their signs.

/// Σ l2ⱼ θⱼ² / 2 + Σ l1ⱼ |θⱼ|
#[derive(Clone, Debug)]
pub struct Penalty {
    pub l2: Vec<f64>,
    /// Empty when there is no absolute part.
    pub l1: Vec<f64>,
    /// Empty, or for each parameter the only sign that it may take: 1, −1, or 0 for either.
    pub signs: Vec<f64>,
}

impl Penalty {
    pub fn is_smooth(&self) -> bool {
        self.l1.is_empty() && self.signs.is_empty()
    }

    pub(super) fn l1(&self, index: usize) -> f64 {
        self.l1.get(index).copied().unwrap_or(0.0)
    }

    fn sign(&self, index: usize) -> f64 {
        self.signs.get(index).copied().unwrap_or(0.0)
    }

    /// Whether the cost has a corner or a wall where this parameter is 0, so that steps stop there.
    pub(super) fn stops_at_zero(&self, index: usize) -> bool {
        self.l1(index) > 0.0 || self.sign(index) != 0.0
    }

    /// The parameters that [`Self::stops_at_zero`].
    pub(super) fn stopping(&self) -> impl Iterator<Item = usize> {
        (0..self.l1.len().max(self.signs.len())).filter(|&index| self.stops_at_zero(index))
    }

    /// Moves `value` towards zero by `rate` times the parameter's absolute penalty, and no further.
    /// A value of the wrong sign becomes zero.
    pub(super) fn shrink(&self, index: usize, value: f64, rate: f64) -> f64 {
        let amount = rate * self.l1(index);
        if value * self.sign(index) < 0.0 { 0.0 } else { value - value.max(-amount).min(amount) }
    }

    /// Sets the parameters of the wrong sign to zero. A search must start within the bounds.
    pub fn bound(&self, theta: &mut [f64]) {
        (0..self.signs.len())
            .for_each(|index| theta[index] = self.shrink(index, theta[index], 0.0));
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
        for index in self.stopping() {
            gradient[index] = match theta[index] {
                0.0 => -self.shrink(index, -gradient[index], 1.0),
                theta => gradient[index] + self.l1(index).copysign(theta),
            };
        }
        gradient
    }
}
