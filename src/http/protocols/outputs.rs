//! Predictions as tensors.

use std::{borrow::Cow, ops::Range};

use axum::{http::HeaderName, response::Response};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    http::{
        answer::AnswerWriter,
        reply::{BINARY, JSON},
        spool::Spool,
    },
    model::{AnswerColumn, Entry, Model, PredictOptions, class_name, write_list},
    problem::{Problem, Result, Warning},
    store::LoadedModel,
    table::{Batch, Datatype, TensorRequest},
};

pub(super) const JSON_LENGTH: HeaderName =
    HeaderName::from_static("inference-header-content-length");

#[derive(Serialize, ToSchema)]
pub(super) struct InferenceReply<'a> {
    model_name: &'a str,
    model_version: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parameters: Option<ReplyParameters>,
    outputs: Vec<OutputTensor<'a>>,
}

#[derive(Serialize, ToSchema)]
struct ReplyParameters {
    /// The warnings of the native route, as a JSON array in a string.
    warnings: String,
}

#[derive(Serialize, ToSchema)]
struct OutputTensor<'a> {
    name: &'a str,
    datatype: Datatype,
    #[schema(value_type = Vec<usize>)]
    shape: [usize; 2],
    parameters: OutputParameters,
    /// Row by row. Absent if the tensor follows the JSON as bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Vec<Value>>,
}

/// The protocol allows no lists or objects among parameters, so these stand as JSON in a string.
#[derive(Clone, Default, Serialize, ToSchema)]
pub struct OutputParameters {
    /// The MLServer codec that reads the tensor.
    #[serde(skip_serializing_if = "Option::is_none")]
    content_type: Option<&'static str>,
    /// Of `predict_proba`: the class of each column, as a JSON array in a string.
    #[serde(skip_serializing_if = "Option::is_none")]
    classes: Option<String>,
    /// How many of the bytes after the JSON are this output's data.
    #[serde(skip_serializing_if = "Option::is_none")]
    binary_data_size: Option<usize>,
}

/// What is known of a tensor before any rows are.
#[derive(Clone)]
pub struct Signature {
    pub name: Cow<'static, str>,
    pub datatype: Datatype,
    pub width: usize,
    pub parameters: OutputParameters,
}

impl Signature {
    pub fn new(name: impl Into<Cow<'static, str>>, datatype: Datatype, width: usize) -> Self {
        let content_type = Some(if datatype == Datatype::Bytes { "str" } else { "np" });
        let parameters = OutputParameters { content_type, ..OutputParameters::default() };
        Self { name: name.into(), datatype, width, parameters }
    }

    /// The model's outputs, each with the position of its column in an answer.
    pub fn of_outputs(model: &Model) -> impl Iterator<Item = (usize, Self)> {
        let columns = model.empty_answer(&PredictOptions::default()).into_iter().enumerate();
        columns.filter_map(|(position, column)| {
            let datatype = match column.entry {
                Entry::Integer => Datatype::Int64,
                Entry::Class(classes) => datatype_of(&classes.values),
                _ => Datatype::Fp64,
            };
            let mut signature = Self::new(column.tensor?, datatype, column.values.ncols());
            if let Entry::ByClass(classes) = column.entry {
                signature.parameters.classes = serde_json::to_string(&classes.values).ok();
            }
            Some((position, signature))
        })
    }
}

fn datatype_of(classes: &[Value]) -> Datatype {
    let all = |test: fn(&Value) -> bool| classes.iter().all(test);
    if all(Value::is_i64) {
        Datatype::Int64
    } else if all(Value::is_number) {
        Datatype::Fp64
    } else if all(Value::is_boolean) {
        Datatype::Bool
    } else {
        Datatype::Bytes
    }
}

/// An output that a request asks for.
#[derive(Clone)]
struct Output {
    signature: Signature,
    /// Its column in an answer.
    column: usize,
    /// Which one of an entry's numbers it holds, if not all.
    part: Option<usize>,
    /// How many bytes it has so far, if it follows the JSON as bytes.
    binary_size: Option<usize>,
}

impl Output {
    /// An output for each number of an entry, named `predict_1`, `predict_2` and so on.
    fn split(&self) -> impl Iterator<Item = Self> {
        (0..self.signature.width).map(|part| {
            let name = format!("{}_{}", self.signature.name, part + 1);
            let signature = Signature::new(name, self.signature.datatype, 1);
            Self { signature, part: Some(part), ..*self }
        })
    }

    /// Writes a batch's elements: as bytes, or as JSON with commas between them.
    fn write(&self, column: &AnswerColumn<'_>, out: &mut Vec<u8>) {
        let part = self.part.map(|part| column.values.column(part).to_vec());
        let numbers = part.as_deref().unwrap_or(column.numbers());
        let (datatype, is_binary) = (self.signature.datatype, self.binary_size.is_some());
        match column.entry {
            Entry::Class(classes) => {
                for (row, &class) in numbers.iter().enumerate() {
                    out.extend((row > 0 && !is_binary).then_some(b','));
                    write_class(&classes.values[class as usize], datatype, is_binary, out);
                }
            }
            Entry::Integer if is_binary => {
                out.extend(numbers.iter().flat_map(|&x| (x as i64).to_le_bytes()));
            }
            Entry::Integer => column.write_json(out),
            _ if is_binary => out.extend(numbers.iter().flat_map(|x| x.to_le_bytes())),
            _ => write_list(out, numbers),
        }
    }
}

fn write_class(class: &Value, datatype: Datatype, is_binary: bool, out: &mut Vec<u8>) {
    match (datatype, is_binary) {
        (Datatype::Int64, true) => out.extend(class.as_i64().unwrap_or_default().to_le_bytes()),
        (Datatype::Fp64, true) => out.extend(class.as_f64().unwrap_or_default().to_le_bytes()),
        (Datatype::Bool, true) => out.push(u8::from(class == true)),
        (_, true) => {
            let label = class_name(class);
            out.extend((label.len() as u32).to_le_bytes());
            out.extend(label.as_bytes());
        }
        (Datatype::Fp64, false) => write_json(&class.as_f64(), out),
        (Datatype::Bytes, false) => write_json(&class_name(class), out),
        (_, false) => write_json(class, out),
    }
}

fn write_json(value: &impl Serialize, out: &mut Vec<u8>) {
    serde_json::to_writer(out, value).expect("its keys are all text");
}

/// The reply to `infer`. In the spool, section `2k` leads up to the JSON data of output `k`, which
/// is the next section. The outputs' bytes come after all of the JSON.
#[derive(Clone)]
pub(super) struct TensorAnswer {
    id: Option<String>,
    outputs: Vec<Output>,
    rows: usize,
}

impl TensorAnswer {
    pub fn new(request: TensorRequest, model: &Model) -> Result<Self> {
        let (codec, is_binary) =
            (request.parameters.content_type, request.parameters.binary_data_output == Some(true));
        let output = |(column, signature), is_binary: bool| Output {
            signature,
            column,
            part: None,
            binary_size: is_binary.then_some(0),
        };
        let mut outputs: Vec<Output> = Vec::new();
        for (position, wanted) in request.outputs.iter().enumerate() {
            let is_new = outputs.iter().all(|earlier| earlier.signature.name != wanted.name);
            let found =
                Signature::of_outputs(model).find(|(_, known)| is_new && known.name == wanted.name);
            let found = found.ok_or_else(|| {
                let names: Vec<_> =
                    Signature::of_outputs(model).map(|(_, known)| known.name).collect();
                let allowed = format!("`{}`, each at most once", names.join("` or `"));
                let field = format!("outputs[{position}].name");
                Problem::invalid(&field, format!("`{:.60}`", wanted.name), allowed)
            })?;
            let own_choice = wanted.parameters.as_ref().and_then(|given| given.binary_data);
            outputs.push(output(found, own_choice.unwrap_or(is_binary)));
        }
        if outputs.is_empty() {
            // The protocol asks for all outputs, but MLServer's codecs expect the one that it gives.
            let count = if codec.is_some() { 1 } else { usize::MAX };
            let all = Signature::of_outputs(model).take(count);
            outputs.extend(all.map(|found| output(found, is_binary)));
            // Its pandas codec takes each output for one column.
            if codec.as_deref() == Some("pd") && outputs[0].signature.width > 1 {
                outputs = outputs.remove(0).split().collect();
            }
        }
        Ok(Self { id: request.id, outputs, rows: 0 })
    }
}

impl AnswerWriter for TensorAnswer {
    fn add(
        &mut self,
        _: Option<&Batch>,
        rows: Range<usize>,
        columns: &[AnswerColumn<'_>],
        out: &mut Spool<'_>,
    ) -> Result<()> {
        let after_json = 2 * self.outputs.len() + 1;
        for (position, output) in self.outputs.iter_mut().enumerate() {
            let is_binary = output.binary_size.is_some();
            let out =
                out.section(if is_binary { after_json + position } else { 2 * position + 1 })?;
            out.extend((self.rows > 0 && !is_binary).then_some(b','));
            let before = out.len();
            output.write(&columns[output.column], out);
            output.binary_size = output.binary_size.map(|size| size + out.len() - before);
        }
        self.rows += rows.len();
        Ok(())
    }

    fn finish(
        self,
        loaded: &LoadedModel,
        warnings: &[Warning],
        mut out: Spool<'_>,
    ) -> Result<Response> {
        // Each object is written with its last list empty. Its end is then cut off and put after
        // the section that has the list's items.
        let open = |out: &mut Vec<u8>| out.truncate(out.len() - "]}".len());
        let warnings = (!warnings.is_empty()).then(|| serde_json::to_string(warnings));
        let warnings = warnings.transpose().map_err(Problem::internal)?;
        let mut version = itoa::Buffer::new();
        let reply = InferenceReply {
            model_name: &loaded.name,
            model_version: version.format(loaded.version),
            id: self.id,
            parameters: warnings.map(|warnings| ReplyParameters { warnings }),
            outputs: Vec::new(),
        };
        let mut text = out.section(0)?;
        write_json(&reply, text);
        open(text);
        let mut binary_bytes = None;
        for (position, output) in self.outputs.into_iter().enumerate() {
            let Output {
                signature: Signature { name, datatype, width, parameters },
                binary_size,
                ..
            } = output;
            let tensor = OutputTensor {
                name: &name,
                datatype,
                shape: [self.rows, width],
                parameters: OutputParameters { binary_data_size: binary_size, ..parameters },
                data: binary_size.is_none().then(Vec::new),
            };
            text.extend((position > 0).then_some(b','));
            write_json(&tensor, text);
            if let Some(size) = binary_size {
                *binary_bytes.get_or_insert(0) += size as u64;
            } else {
                open(text);
                text = out.section(2 * position + 2)?;
                text.extend(b"]}");
            }
        }
        text.extend(b"]}");
        let Some(binary_bytes) = binary_bytes else { return out.into_response(JSON) };
        let json_length = out.length() - binary_bytes;
        let mut response = out.into_response(BINARY)?;
        response.headers_mut().insert(JSON_LENGTH, json_length.into());
        Ok(response)
    }
}
