//! Model files. Whatever is accepted must predict, explain and export without a panic.

use fitd::{
    compute::Context,
    model::{Model, PredictOptions},
    table::{ColumnType, Input, InputReader, Limits, ReadOptions},
    train::ModelFile,
};
use serde_json::Value;

pub fn check(bytes: &[u8]) {
    let Ok(file) = ModelFile::read(bytes) else { return };
    ModelFile::read(&file.to_bytes()).expect("what was imported can be imported again");
    let model = Model::from_bytes(&file.model.to_bytes()).expect("what was imported can be loaded");
    // A refusal is fine.
    let _ = model.to_onnx("model");

    let inputs = &model.inputs;
    let cell = |row: usize, input: &Input| match input.kind {
        _ if row == 3 => Value::Null,
        ColumnType::Number => [55.0, 0.0, 180.5][row].into(),
        ColumnType::Datetime => ["1970-01-01", "2021-03-04T05:06:07Z", "2400-12-31"][row].into(),
        _ => ["city", "town", "A bright house"][row].into(),
    };
    let row = |row| inputs.iter().map(|input| (&input.name, cell(row, input))).collect::<Value>();
    let body = (0..4).map(row).collect::<Value>().to_string();
    let reader = InputReader::new(inputs, &model.read_as);
    let read = reader.read(body.as_bytes(), &ReadOptions::default(), &Limits::default());
    let Ok((table, _)) = read else { return };
    let plain = PredictOptions::default();
    for options in [
        plain,
        PredictOptions { explain: Some(true), ..plain },
        PredictOptions { intervals: Some(0.9), ..plain },
    ] {
        let Ok(predictions) = model.predict(&table, &options, &Context::new(0)) else { continue };
        for column in &predictions.columns {
            let mut list = b"[".to_vec();
            column.write_json(&mut list);
            list.push(b']');
            assert_eq!(serde_json::from_slice::<Vec<Value>>(&list).unwrap().len(), 4);
        }
    }
}
