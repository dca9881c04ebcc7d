//! faer's products and factorisations on ndarray views of any layout. No function here is generic,
//! so that faer's generics compile once.

use faer::{
    Accum, Mat, MatMut, MatRef, Par, Side,
    linalg::{
        matmul::triangular::{self, BlockStructure},
        solvers::{DenseSolveCore, Llt},
        triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place},
    },
};
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2};

use crate::problem::{Code, Problem, Result};

fn borrow<T>(view: ArrayView2<'_, T>) -> MatRef<'_, T> {
    let ((rows, columns), strides) = (view.dim(), view.strides());
    // SAFETY: the pointer, shape and strides are those of a valid view with the same lifetime.
    unsafe { MatRef::from_raw_parts(view.as_ptr(), rows, columns, strides[0], strides[1]) }
}

fn borrow_mut<T>(mut view: ArrayViewMut2<'_, T>) -> MatMut<'_, T> {
    let ((rows, columns), down, across) = (view.dim(), view.strides()[0], view.strides()[1]);
    // SAFETY: as in `borrow`; the view is consumed, so the access stays exclusive.
    unsafe { MatMut::from_raw_parts_mut(view.as_mut_ptr(), rows, columns, down, across) }
}

fn to_array(matrix: MatRef<'_, f64>) -> Array2<f64> {
    Array2::from_shape_fn(matrix.shape(), |at| matrix[at])
}

fn accumulation(add: bool) -> Accum {
    if add { Accum::Add } else { Accum::Replace }
}

/// `out = factor × left × right`, or `out += …` if `add`.
pub fn matmul(
    out: ArrayViewMut2<'_, f64>,
    add: bool,
    left: ArrayView2<'_, f64>,
    right: ArrayView2<'_, f64>,
    factor: f64,
) {
    let (out, left, right) = (borrow_mut(out), borrow(left), borrow(right));
    faer::linalg::matmul::matmul(out, accumulation(add), left, right, factor, Par::Seq);
}

/// `out += left × right` on and below the diagonal.
pub fn add_lower_product(
    out: ArrayViewMut2<'_, f64>,
    left: ArrayView2<'_, f64>,
    right: ArrayView2<'_, f64>,
) {
    use BlockStructure::{Rectangular, TriangularLower};
    let (out, left, right) = (borrow_mut(out), borrow(left), borrow(right));
    let (add, par) = (Accum::Add, Par::Seq);
    triangular::matmul(out, TriangularLower, add, left, Rectangular, right, Rectangular, 1.0, par);
}

/// A = LLᵀ for a symmetric, positive definite A.
#[derive(Clone, Debug)]
pub struct Cholesky(Llt<f64>);

impl Cholesky {
    /// Reads the lower triangle. `None` if the matrix is not positive definite.
    pub fn new(matrix: ArrayView2<'_, f64>) -> Option<Self> {
        Llt::new(borrow(matrix), Side::Lower).ok().map(Self)
    }

    pub fn size(&self) -> usize {
        self.0.L().nrows()
    }

    /// Replaces B by L⁻¹B.
    pub fn solve_lower(&self, columns: ArrayViewMut2<'_, f64>) {
        solve_lower_triangular_in_place(self.0.L(), borrow_mut(columns), Par::Seq);
    }

    /// Replaces B by A⁻¹B.
    pub fn solve(&self, mut columns: ArrayViewMut2<'_, f64>) {
        self.solve_lower(columns.view_mut());
        solve_upper_triangular_in_place(self.0.L().transpose(), borrow_mut(columns), Par::Seq);
    }

    /// A⁻¹
    pub fn inverse(&self) -> Array2<f64> {
        to_array(self.0.inverse().as_ref())
    }
}

/// A = V diag(values) Vᵀ
#[derive(Clone, Debug)]
pub struct Eigen {
    /// Largest first.
    pub values: Array1<f64>,
    /// One per column.
    pub vectors: Array2<f64>,
}

/// Reads the lower triangle.
pub fn symmetric_eigen(matrix: ArrayView2<'_, f64>) -> Result<Eigen> {
    require_finite(matrix)?;
    if matrix.is_empty() {
        return Ok(Eigen { values: Array1::zeros(0), vectors: Array2::zeros((0, 0)) });
    }
    let eigen = borrow(matrix).self_adjoint_eigen(Side::Lower).map_err(|_| out_of_range())?;
    Ok(Eigen {
        values: eigen.S().column_vector().iter().rev().copied().collect(),
        vectors: to_array(eigen.U().reverse_cols()),
    })
}

/// `(Q, R)` with A = QR, where Q has min(rows, columns) orthonormal columns.
pub fn thin_qr(matrix: ArrayView2<'_, f64>) -> (Array2<f64>, Array2<f64>) {
    let qr = borrow(matrix).qr();
    let q: Mat<f64> = qr.compute_thin_Q();
    (to_array(q.as_ref()), to_array(qr.thin_R()))
}

/// A = U diag(values) Vᵀ, with min(rows, columns) columns in U and in V.
#[derive(Clone, Debug)]
pub struct Svd {
    pub u: Array2<f64>,
    /// Largest first.
    pub values: Array1<f64>,
    pub v: Array2<f64>,
}

pub fn thin_svd(matrix: ArrayView2<'_, f64>) -> Result<Svd> {
    require_finite(matrix)?;
    let svd = borrow(matrix).thin_svd().map_err(|_| out_of_range())?;
    let values = svd.S().column_vector().iter().copied().collect();
    Ok(Svd { u: to_array(svd.U()), values, v: to_array(svd.V()) })
}

fn require_finite(matrix: ArrayView2<'_, f64>) -> Result<()> {
    if matrix.iter().all(|value| value.is_finite()) { Ok(()) } else { Err(out_of_range()) }
}

/// The refusal when arithmetic on a table overflows or underflows.
pub fn out_of_range() -> Problem {
    Problem::new(
        Code::UnsuitableData,
        "The values are too large or too small to compute with. Set `scaling` to `standard`, or \
         give the columns in other units.",
    )
}
