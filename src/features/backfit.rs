//! An additive model of factors, whose levels' effects are shrunk as random effects are.
//!
//! A level's effect is Σ w·r / (Σ w + σ²/τ²), where r is what the other factors leave of a row's
//! target, σ² the variance within levels, and τ² the variance of the true effects. So a level
//! earns its effect row by row, and the levels of a factor that is only noise get none.

/// Each row's level, which is below `levels`.
pub(super) struct RowLevels<L> {
    pub of_row: Vec<L>,
    pub levels: usize,
}

#[derive(Clone)]
pub(super) struct LevelEffects {
    pub of_level: Vec<f64>,
    /// σ²/τ². It is infinite where the levels differ no more than chance would make them.
    pub penalty: f64,
}

impl<L: Copy + Into<u32>> RowLevels<L> {
    pub fn no_effects(&self, penalty: f64) -> LevelEffects {
        LevelEffects { of_level: vec![0.0; self.levels], penalty }
    }

    pub fn rows(&self) -> impl Iterator<Item = usize> {
        self.of_row.iter().map(|&level| level.into() as usize)
    }

    /// The standard errors by which the levels' mean `residuals` differ more than chance makes them.
    /// If each level lies `within` one of another factor, chance is that of shuffling rows there.
    ///
    /// It sums the products of each two rows of a level. Unlike the F test, it is not misled by
    /// levels whose rows spread more than others'.
    pub fn evidence(&self, within: Option<&Self>, residuals: &[f64]) -> f64 {
        let mut by_chance = vec![0.0; self.levels];
        if let Some(wider) = within {
            let totals = wider.powers(residuals);
            for (level, own) in self.rows().zip(wider.rows()) {
                let [rows, sum, squares, _] = totals[own];
                by_chance[level] = (sum * sum - squares) / (rows * (rows - 1.0));
            }
        }
        let (mut products, mut variance) = (0.0, 0.0);
        for ([rows, sum, squares, fourths], usual) in
            self.powers(residuals).into_iter().zip(by_chance)
        {
            if rows > 1.0 {
                products += (sum * sum - squares) / rows - (rows - 1.0) * usual;
                variance += 2.0 * (squares * squares - fourths) / (rows * rows);
            }
        }
        products / variance.sqrt()
    }

    /// For each level, the sums of the powers 0, 1, 2 and 4 of its `values`.
    fn powers(&self, values: &[f64]) -> Vec<[f64; 4]> {
        let mut totals = vec![[0.0; 4]; self.levels];
        for (level, own) in self.rows().zip(values) {
            let [rows, sum, squares, fourths] = totals[level];
            totals[level] = [rows + 1.0, sum + own, squares + own * own, fourths + own.powi(4)];
        }
        totals
    }

    /// Fits `effects` to what the other factors leave, and takes the change off the `residuals`.
    pub fn refit(
        &self,
        effects: &mut LevelEffects,
        (residuals, weights): (&mut [f64], &[f64]),
        estimates_penalty: bool,
    ) {
        let (mut totals, mut squares) = (vec![[0.0; 2]; self.levels], 0.0);
        for ((level, residual), weight) in self.rows().zip(&*residuals).zip(weights) {
            let left = residual + effects.of_level[level];
            totals[level] = [totals[level][0] + weight, totals[level][1] + weight * left];
            squares += weight * left * left;
        }
        let [weight, sum] = [0, 1].map(|at| totals.iter().map(|total| total[at]).sum::<f64>());
        if weight == 0.0 {
            return;
        }
        if estimates_penalty {
            effects.penalty = variance_ratio(&totals, [weight, sum, squares], residuals.len());
        }
        let mut changes = std::mem::take(&mut effects.of_level);
        let shrunk =
            |[own, total]: &[f64; 2]| (total - own * sum / weight) / (own + effects.penalty);
        effects.of_level = totals.iter().map(shrunk).collect();
        changes.iter_mut().zip(&effects.of_level).for_each(|(old, new)| *old -= new);
        self.rows().zip(residuals).for_each(|(level, residual)| *residual += changes[level]);
    }
}

/// σ²/τ² by the one-way analysis of variance. `totals` has each level's Σ w and Σ w·r.
fn variance_ratio(totals: &[[f64; 2]], [weight, sum, squares]: [f64; 3], rows: usize) -> f64 {
    let present = || totals.iter().filter(|[own, _]| *own > 0.0);
    let levels = present().count();
    let of_means: f64 = present().map(|[own, total]| total * total / own).sum();
    let within = (squares - of_means).max(0.0) / (rows - levels) as f64;
    let spread = weight - present().map(|[own, _]| own * own).sum::<f64>() / weight;
    let between = (of_means - sum * sum / weight - (levels - 1) as f64 * within) / spread;
    if levels > 1 && levels < rows && between > 0.0 {
        (within / between).max(f64::MIN_POSITIVE)
    } else {
        f64::INFINITY
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(targets: &[f64]) -> LevelEffects {
        let factor = RowLevels { of_row: vec![0_u8, 0, 1, 1, 2, 2], levels: 4 };
        let mut effects = factor.no_effects(0.0);
        factor.refit(&mut effects, (&mut targets.to_vec(), &[1.0; 6]), true);
        effects
    }

    #[test]
    fn shrinks_by_one_less_the_inverse_of_f() {
        // The mean squares are 32 between and 2 within, so a balanced design keeps 1 − 1/16.
        let effects = fit(&[1.0, 3.0, 5.0, 7.0, 9.0, 11.0]).of_level;
        for (found, expected) in effects.iter().zip([-3.75, 0.0, 3.75, 0.0]) {
            assert!((found - expected).abs() < 1e-12, "{effects:?}");
        }
    }

    #[test]
    fn levels_that_differ_less_than_chance_get_no_effect() {
        assert_eq!(fit(&[1.0, 9.0, 2.0, 9.0, 1.0, 8.0]).of_level, [0.0; 4]);
    }
}
