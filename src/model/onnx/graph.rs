//! Arithmetic on tensors that writes itself down as ONNX nodes.
//!
//! Tensors are rows × columns of doubles unless their maker says otherwise.

use std::{
    cell::{Cell, RefCell},
    ops::{Add, Div, Mul, Sub},
};

use bytesize::ByteSize;
use foldhash::HashSet;
use ndarray::ArrayView2;
use prost::Message;

use super::proto::{self, Attribute, Constant, Element, Node, ValueInfo};
use crate::{
    problem::{Code, Problem, Result},
    table::{ColumnType, Input},
};

/// The operators for trees and labels.
pub const ML_DOMAIN: &str = "ai.onnx.ml";

/// Half of what Protocol Buffers can read. A runtime needs several times as much to load it.
const MOST_BYTES: usize = 1 << 30;

pub struct Graph<'m> {
    /// They are the first tensors.
    inputs: &'m [Input],
    input_names: HashSet<&'m str>,
    tensors: Cell<usize>,
    encoded: RefCell<Vec<u8>>,
}

#[derive(Clone, Copy)]
pub struct Tensor<'g> {
    pub graph: &'g Graph<'g>,
    number: usize,
}

impl<'m> Graph<'m> {
    pub fn new(name: &str, inputs: &'m [Input]) -> Self {
        let graph = Self {
            inputs,
            input_names: inputs.iter().map(|input| &*input.name).collect(),
            tensors: Cell::new(inputs.len()),
            encoded: RefCell::default(),
        };
        graph.write(proto::Graph { name: name.to_owned(), ..Default::default() });
        for Input { name, kind } in inputs {
            let element =
                if *kind == ColumnType::Number { Element::Double } else { Element::String };
            let input = Some(ValueInfo::new(name, element, Some(1)));
            graph.write(proto::Graph { input, ..Default::default() });
        }
        graph
    }

    pub fn into_bytes(self) -> Result<Vec<u8>> {
        self.check_room(0)?;
        Ok(self.encoded.into_inner())
    }

    /// Refuses to go on if the graph could not take so many more bytes.
    pub fn check_room(&self, bytes: usize) -> Result<()> {
        if self.encoded.borrow().len() + bytes <= MOST_BYTES {
            return Ok(());
        }
        let detail = format!(
            "The model's ONNX file would be larger than the limit of {}. Train a smaller model, \
             or export it with `format=fitd`.",
            ByteSize(MOST_BYTES as u64)
        );
        Err(Problem::new(Code::UnsuitableData, detail).in_field("format"))
    }

    fn write(&self, part: proto::Graph) {
        part.encode(&mut *self.encoded.borrow_mut()).expect("a vector grows");
    }

    /// Columns keep their names, so any other tensor gives way.
    fn unlike_inputs(&self, mut name: String) -> String {
        while self.input_names.contains(&*name) {
            name.push('_');
        }
        name
    }

    fn next(&self) -> Tensor<'_> {
        Tensor { graph: self, number: self.tensors.replace(self.tensors.get() + 1) }
    }

    /// One column of doubles or of strings.
    pub fn input(&self, position: usize) -> Tensor<'_> {
        Tensor { graph: self, number: position }
    }

    /// `width` is `None` for a list of one value per row.
    pub fn output(&self, name: &str, tensor: Tensor<'_>, element: Element, width: Option<usize>) {
        let name = self.unlike_inputs(name.to_owned());
        let output = Some(ValueInfo::new(&name, element, width));
        let (input, op_type) = (vec![tensor.name()], "Identity".to_owned());
        let node = Some(Node { input, output: name, op_type, ..Node::default() });
        self.write(proto::Graph { node, output, ..Default::default() });
    }

    pub fn node(
        &self,
        (domain, operator): (&str, &str),
        inputs: &[Tensor<'_>],
        attribute: Vec<Attribute>,
    ) -> Tensor<'_> {
        let result = self.next();
        let node = Node {
            input: inputs.iter().map(|input| input.name()).collect(),
            output: result.name(),
            op_type: operator.to_owned(),
            attribute,
            domain: domain.to_owned(),
        };
        self.write(proto::Graph { node: Some(node), ..Default::default() });
        result
    }

    pub fn constant(&self, mut constant: Constant) -> Tensor<'_> {
        let result = self.next();
        constant.name = result.name();
        self.write(proto::Graph { initializer: Some(constant), ..Default::default() });
        result
    }

    pub fn matrix(&self, values: ArrayView2<'_, f64>) -> Tensor<'_> {
        let cells: Vec<f64> = values.iter().copied().collect();
        self.constant(Constant::new(Element::Double, values.shape(), &cells))
    }

    /// One row, which broadcasts over all. A single number is written this way too: ONNX Runtime
    /// would fold a true scalar into a neighbouring product, in single precision.
    pub fn row(&self, values: &[f64]) -> Tensor<'_> {
        self.constant(Constant::new(Element::Double, &[1, values.len()], values))
    }

    /// A list of `int64`.
    pub fn positions(&self, positions: impl IntoIterator<Item = usize>) -> Tensor<'_> {
        let positions: Vec<i64> = positions.into_iter().map(|at| at as i64).collect();
        self.constant(Constant::list(Element::Int64, &positions))
    }

    /// A column with this value in every row.
    pub fn filled(&self, value: f64) -> Tensor<'_> {
        self.row(&[value]).with("Expand", self.input(0).apply("Shape"))
    }

    /// The tensors side by side. There is at least one.
    pub fn join(&self, tensors: &[Tensor<'_>]) -> Tensor<'_> {
        match tensors {
            [only] => Tensor { graph: self, number: only.number },
            _ => self.node(("", "Concat"), tensors, vec![Attribute::int("axis", 1)]),
        }
    }
}

impl Tensor<'_> {
    fn name(self) -> String {
        match self.graph.inputs.get(self.number) {
            Some(input) => input.name.clone(),
            None => self.graph.unlike_inputs(format!("t{}", self.number)),
        }
    }

    /// An operator of one operand.
    pub fn apply(self, operator: &str) -> Self {
        self.graph.node(("", operator), &[self], Vec::new())
    }

    /// An operator of two.
    pub fn with(self, operator: &str, right: Self) -> Self {
        self.graph.node(("", operator), &[self, right], Vec::new())
    }

    /// One of the `Reduce` operators over each row, giving one column.
    pub fn reduce(self, operator: &str) -> Self {
        self.graph.node(("", operator), &[self], vec![Attribute::ints("axes", vec![1])])
    }

    /// `ArgMax` or `ArgMin`: a list of each row's first such column, as `int64`.
    pub fn position(self, operator: &str) -> Self {
        let attributes = vec![Attribute::int("axis", 1), Attribute::int("keepdims", 0)];
        self.graph.node(("", operator), &[self], attributes)
    }

    pub fn cast(self, to: Element) -> Self {
        self.graph.node(("", "Cast"), &[self], vec![Attribute::int("to", to as i64)])
    }

    /// `replacement` where `condition` holds.
    pub fn replace(self, condition: Self, replacement: Self) -> Self {
        self.graph.node(("", "Where"), &[condition, replacement, self], Vec::new())
    }

    pub fn columns(self, positions: impl IntoIterator<Item = usize>) -> Self {
        let inputs = [self, self.graph.positions(positions)];
        self.graph.node(("", "Gather"), &inputs, vec![Attribute::int("axis", 1)])
    }

    /// A lone column as a list.
    pub fn into_list(self) -> Self {
        self.with("Squeeze", self.graph.positions([1]))
    }

    pub fn times(self, matrix: ArrayView2<'_, f64>) -> Self {
        self.with("MatMul", self.graph.matrix(matrix))
    }

    pub fn at_most(self, limit: f64) -> Self {
        self.with("Min", self.graph.row(&[limit]))
    }

    pub fn at_least(self, limit: f64) -> Self {
        self.with("Max", self.graph.row(&[limit]))
    }

    /// Within ±`limit`, and 0 for NaN.
    pub fn bounded(self, limit: f64) -> Self {
        self.replace(self.apply("IsNaN"), self.graph.row(&[0.0])).at_least(-limit).at_most(limit)
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident,)*) => {$(
        impl $operator for Tensor<'_> {
            type Output = Self;

            fn $method(self, right: Self) -> Self {
                self.with(stringify!($operator), right)
            }
        }

        impl $operator<&[f64]> for Tensor<'_> {
            type Output = Self;

            fn $method(self, row: &[f64]) -> Self {
                self.$method(self.graph.row(row))
            }
        }

        impl $operator<f64> for Tensor<'_> {
            type Output = Self;

            fn $method(self, number: f64) -> Self {
                self.$method(self.graph.row(&[number]))
            }
        }
    )*};
}

arithmetic! {
    Add add,
    Sub sub,
    Mul mul,
    Div div,
}
