//! The part of ONNX's Protocol Buffers schema that an export uses, with `onnx.proto`'s tags.

use bytes::Bytes;
use prost::Message;

/// `TensorProto.DataType`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Float = 1,
    Int64 = 7,
    String = 8,
    Bool = 9,
    Double = 11,
}

#[derive(Message)]
pub struct Model {
    #[prost(int64, tag = "1")]
    pub ir_version: i64,
    #[prost(string, tag = "2")]
    pub producer_name: String,
    #[prost(string, tag = "3")]
    pub producer_version: String,
    /// An encoded [`Graph`].
    #[prost(bytes = "vec", tag = "7")]
    pub graph: Vec<u8>,
    #[prost(message, repeated, tag = "8")]
    pub opset_import: Vec<OperatorSet>,
    #[prost(message, repeated, tag = "14")]
    pub metadata_props: Vec<Property>,
}

#[derive(Message)]
pub struct OperatorSet {
    #[prost(string, required, tag = "1")]
    pub domain: String,
    #[prost(int64, tag = "2")]
    pub version: i64,
}

#[derive(Message)]
pub struct Property {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

/// Encoded messages that follow each other merge, so a graph is written one part at a time.
#[derive(Message)]
pub struct Graph {
    #[prost(message, optional, tag = "1")]
    pub node: Option<Node>,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, optional, tag = "5")]
    pub initializer: Option<Constant>,
    #[prost(message, optional, tag = "11")]
    pub input: Option<ValueInfo>,
    #[prost(message, optional, tag = "12")]
    pub output: Option<ValueInfo>,
}

#[derive(Message)]
pub struct Node {
    #[prost(string, repeated, tag = "1")]
    pub input: Vec<String>,
    #[prost(string, tag = "2")]
    pub output: String,
    #[prost(string, tag = "4")]
    pub op_type: String,
    #[prost(message, repeated, tag = "5")]
    pub attribute: Vec<Attribute>,
    #[prost(string, tag = "7")]
    pub domain: String,
}

#[derive(Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(int64, optional, tag = "3")]
    i: Option<i64>,
    #[prost(message, optional, tag = "5")]
    t: Option<Constant>,
    #[prost(float, repeated, tag = "7")]
    floats: Vec<f32>,
    /// The same on the wire as the schema's `int64`, in half the memory.
    #[prost(uint32, repeated, tag = "8")]
    ints: Vec<u32>,
    #[prost(bytes = "bytes", repeated, tag = "9")]
    strings: Vec<Bytes>,
    /// `AttributeProto.AttributeType`
    #[prost(int32, tag = "20")]
    kind: i32,
}

impl Attribute {
    fn new(name: &str, kind: i32) -> Self {
        Self { name: name.to_owned(), kind, ..Self::default() }
    }

    pub fn int(name: &str, value: i64) -> Self {
        Self { i: Some(value), ..Self::new(name, 2) }
    }

    pub fn tensor(name: &str, value: Constant) -> Self {
        Self { t: Some(value), ..Self::new(name, 4) }
    }

    pub fn floats(name: &str, floats: Vec<f32>) -> Self {
        Self { floats, ..Self::new(name, 6) }
    }

    pub fn ints(name: &str, ints: Vec<u32>) -> Self {
        Self { ints, ..Self::new(name, 7) }
    }

    pub fn strings(name: &str, strings: Vec<Bytes>) -> Self {
        Self { strings, ..Self::new(name, 8) }
    }
}

/// `TensorProto`
#[derive(Message)]
pub struct Constant {
    #[prost(uint64, repeated, tag = "1")]
    dims: Vec<u64>,
    #[prost(int32, tag = "2")]
    data_type: i32,
    #[prost(string, repeated, tag = "6")]
    string_data: Vec<String>,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "vec", tag = "9")]
    raw_data: Vec<u8>,
}

impl Constant {
    /// `values` are little-endian, like the host, and in row-major order.
    pub fn new<T: bytemuck::NoUninit>(element: Element, shape: &[usize], values: &[T]) -> Self {
        Self {
            dims: shape.iter().map(|&length| length as u64).collect(),
            data_type: element as i32,
            raw_data: bytemuck::cast_slice(values).to_vec(),
            ..Self::default()
        }
    }

    pub fn list<T: bytemuck::NoUninit>(element: Element, values: &[T]) -> Self {
        Self::new(element, &[values.len()], values)
    }

    pub fn strings(string_data: Vec<String>) -> Self {
        let empty = Self::new::<u8>(Element::String, &[string_data.len()], &[]);
        Self { string_data, ..empty }
    }
}

#[derive(Message)]
pub struct ValueInfo {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, required, tag = "2")]
    kind: Type,
}

impl ValueInfo {
    /// Any number of rows, of `width` values or else of one each.
    pub fn new(name: &str, element: Element, width: Option<usize>) -> Self {
        let rows = Dimension { dim_param: "rows".to_owned(), dim_value: None };
        let width =
            width.map(|width| Dimension { dim_value: Some(width as i64), ..Default::default() });
        let shape = Shape { dim: [rows].into_iter().chain(width).collect() };
        let tensor_type = TensorType { elem_type: element as i32, shape };
        Self { name: name.to_owned(), kind: Type { tensor_type } }
    }
}

#[derive(Message)]
struct Type {
    #[prost(message, required, tag = "1")]
    tensor_type: TensorType,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = "1")]
    elem_type: i32,
    #[prost(message, required, tag = "2")]
    shape: Shape,
}

#[derive(Message)]
struct Shape {
    #[prost(message, repeated, tag = "1")]
    dim: Vec<Dimension>,
}

#[derive(Message)]
struct Dimension {
    #[prost(int64, optional, tag = "1")]
    dim_value: Option<i64>,
    #[prost(string, tag = "2")]
    dim_param: String,
}
