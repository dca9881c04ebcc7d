//! Bodies in the Open Inference Protocol, in MLflow's and in KServe's V1. Binary tensors follow the first `~`.

use fitd::table::{
    ColumnType, Input, InputReader, ReadAs, Values, parse_kserve, parse_mlflow, parse_tensors,
};

pub fn check(bytes: &[u8]) {
    let json_length = bytes.iter().position(|&byte| byte == b'~');
    let mut body = bytes.to_vec();
    if let Some(at) = json_length {
        body.remove(at);
    }
    let tensors = parse_tensors(&body, json_length).map(|request| request.cells);
    let mlflow = parse_mlflow(&body, &Default::default()).map(|request| request.cells);
    let kserve = parse_kserve(&body, &Default::default());
    for cells in tensors.iter().chain(&mlflow).chain(&kserve) {
        use ColumnType::{Category, Datetime, Number, Text};
        for kinds in [&[Number][..], &[Number, Number], &[Number, Category], &[Datetime, Text]] {
            let input = |(&kind, name): (_, char)| Input { name: name.into(), kind };
            let inputs: Vec<Input> = kinds.iter().zip('a'..).map(input).collect();
            let Ok((table, _)) = cells.read(&InputReader::new(&inputs, &ReadAs::default())) else {
                continue;
            };
            // No declared shape makes rows that were not sent.
            assert!(table.rows <= body.len() && table.columns.len() == inputs.len());
            assert_eq!(table.objects(0..table.rows, &Default::default()).len(), table.rows);
            if let Values::Numbers(numbers) = &table.columns[0].values {
                assert!(!numbers.iter().any(f64::is_infinite));
            }
        }
    }
}
