//! The rows on the rounded corner of the hinge, which alone give the linear machine curvature.

use ndarray::{Array1, Array2, Axis};

use crate::{
    compute::{Context, fold},
    learn::{
        gathered::Gathered,
        kernels::{Cholesky, add_lower_product, out_of_range},
    },
    problem::Result,
};

/// Rows that join or leave the sum in one product.
const GROUP: usize = 256;

/// Few rows cross the band's edges in a step, so its sum is updated and not made afresh.
pub struct Band {
    pub contains: Vec<bool>,
    /// The lower triangle of Σ price × xxᵀ.
    gram: Array2<f64>,
}

impl Band {
    pub fn empty(data: &Gathered) -> Self {
        Self {
            contains: vec![false; data.shape.rows],
            gram: Array2::zeros((data.stride, data.stride)),
        }
    }

    /// The bytes of the sum, of its parts while it is updated, and of its factor.
    pub fn memory(rows: usize, width: usize) -> u64 {
        let parts = (rows / (4 * width + GROUP)).min(7 * rayon::current_num_threads());
        (parts as u64 + 4) * 8 * (width + GROUP).pow(2) as u64
    }

    /// Each of `crossed` joins the band, or leaves it if it was in.
    pub fn update(
        &mut self,
        crossed: &[u32],
        data: &Gathered,
        prices: &[f64],
        context: &Context,
    ) -> Result<()> {
        let add_group = |sum: &mut Array2<f64>, group: usize| {
            let rows = &crossed[group * GROUP..crossed.len().min((group + 1) * GROUP)];
            let size = rows.len() * data.stride;
            let (mut plain, mut priced) = (Vec::with_capacity(size), Vec::with_capacity(size));
            for row in rows.iter().map(|&row| row as usize) {
                let price = if self.contains[row] { -prices[row] } else { prices[row] };
                plain.extend(data.row(row).iter().map(|&cell| f64::from(cell)));
                priced.extend(data.row(row).iter().map(|&cell| price * f64::from(cell)));
            }
            let [plain, priced] = [plain, priced].map(|cells| {
                Array2::from_shape_vec((rows.len(), data.stride), cells).expect("whole rows")
            });
            add_lower_product(sum.view_mut(), plain.t(), priced.view());
        };
        let (groups, least) = (crossed.len().div_ceil(GROUP), 4 * data.stride / GROUP + 1);
        let start = || Array2::zeros(self.gram.dim());
        let change = fold(context, groups, least, start, add_group, |left, right| *left += &right)?;
        self.gram += &change;
        crossed.iter().for_each(|&row| self.contains[row as usize] ^= true);
        Ok(())
    }

    /// −H⁻¹g, where H is the sum over the band's width, plus `penalties` on the diagonal.
    pub fn newton_step(
        &self,
        inverse_width: f64,
        penalties: &[f64],
        mean_price: f64,
        gradient: &[f64],
    ) -> Result<Vec<f64>> {
        // With few rows in the band H is singular, and rounding can make it indefinite.
        let factor = [1e-11, 1e-7, 1e-3, 10.0].into_iter().find_map(|damping| {
            let mut hessian = &self.gram * inverse_width;
            for (entry, penalty) in hessian.diag_mut().iter_mut().zip(penalties) {
                *entry += penalty + damping * (entry.abs() + mean_price * inverse_width);
            }
            Cholesky::new(hessian.view())
        });
        let mut step: Array1<f64> = gradient.iter().map(|slope| -slope).collect();
        factor.ok_or_else(out_of_range)?.solve(step.view_mut().insert_axis(Axis(1)));
        Ok(step.to_vec())
    }
}
