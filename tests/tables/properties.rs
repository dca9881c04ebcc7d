//! What must hold for any input, against the csv crate, serde_json and Rust's own parser.

use std::io::{self, Read};

use fitd::table::{Cell, CsvWriter, FileSource, parse_mlflow};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::rig::{Dataset, lines, read, read_with, try_read};

fn numbers(dataset: &Dataset) -> Vec<f64> {
    let number = |value: &Value| value.as_f64().unwrap();
    dataset.column("v").as_array().unwrap().iter().map(number).collect()
}

/// Cells full of what a delimited file must escape, with no spaces at their ends.
fn awkward_cell() -> impl Strategy<Value = String> {
    "[a\"é,;]([a ,;|\t\"\r\n\\\\é中]{0,12}[a\"中,])?"
}

/// A stream that arrives a few bytes at a time.
struct Trickle<'a>(&'a [u8], usize);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(self.1);
        self.0.read(&mut buffer[..length])
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn decimals_of_any_length_round_as_rust_rounds_them(
        cells in vec("-?(0|[1-9][0-9]{0,14})(\\.[0-9]{1,18})?|-?[0-9]\\.[0-9]{1,6}", 1..150),
    ) {
        let expected: Vec<f64> = cells.iter().map(|cell| cell.parse().unwrap()).collect();
        let file = lines("v;n", cells.len(), |row| format!("{};1", cells[row]));
        prop_assert_eq!(&numbers(&read_with(&file, "decimal=point")), &expected);
        prop_assert_eq!(&numbers(&read_with(file.replace('.', ","), "decimal=comma")), &expected);
        let file = lines("", cells.len(), |row| format!("{{\"v\":{}}}", cells[row]));
        let dataset = read(file);
        prop_assert_eq!(&numbers(&dataset), &expected);
        let request = parse_mlflow(format!("{{\"inputs\": [{}]}}", cells.join(", ")).as_bytes(), &Default::default()).unwrap();
        let (table, _) = request.cells.read(&dataset.reader(&["v"])).unwrap();
        prop_assert_eq!(&numbers(&Dataset { table, ..dataset }), &expected);
    }

    #[test]
    fn a_cell_means_the_same_on_the_fast_paths_and_off_them(
        cells in vec("-?[0-9]{0,5}[-0.,e ]?[0-9]{0,4}|[-0-9.,/:]{1,18}", 60..140)
.prop_union(vec("-?[0-9]{0,4}[.,]?[0-9]{1,3}", 60..140)),
    ) {
        // Padding sends a cell down the general path.
        let outcome = |padding: &str| {
            let file = lines("v\tn", cells.len(), |row| format!("{}{padding}\tsome padding", cells[row]));
            let dataset = read_with(file, "types=v:number&delimiter=tab&header=true&skip_rows=0&units_row=false");
            (dataset.column("v"), dataset.description.read_as, dataset.description.warnings)
        };
        prop_assert_eq!(outcome(""), outcome(" "));
    }

    #[test]
    fn written_numbers_read_back_the_same(values in vec(prop::num::f64::NORMAL, 1..20)) {
        let mut writer = CsvWriter::default();
        for cell in [Cell::Text("v")].into_iter().chain(values.iter().copied().map(Cell::Number)) {
            writer.cell(cell);
            writer.end_row();
        }
        prop_assert_eq!(numbers(&read(writer.take())), values);
    }

    #[test]
    fn quoted_cells_and_their_delimiter_are_recovered(
        cells in vec(awkward_cell(), 3..20),
        delimiter in prop::sample::select(b",;\t|".to_vec()),
    ) {
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        writer.write_record(["n", "v", "w"]).unwrap();
        for (row, cell) in cells.iter().enumerate() {
            writer.write_record([&row.to_string(), cell, "1.5"]).unwrap();
        }
        let dataset = read_with(writer.into_inner().unwrap(), "types=v:text");
        prop_assert_eq!(dataset.column("v"), json!(cells));
        let objects: Value = cells.iter().map(|cell| json!({ "v": cell })).collect();
        prop_assert_eq!(read_with(objects.to_string(), "types=v:text").column("v"), json!(cells));
    }

    #[test]
    fn no_text_causes_a_panic(file in "[-0-9a,;\t\"\r\n .#:/{}\\[\\]é%|]{0,60}") {
        let reader = read("a,b\n1,2024-01-01\n").reader(&["a"]);
        let predicted = reader.read(file.as_bytes(), &Default::default(), &Default::default());
        for problem in [try_read(&file, "").err(), predicted.err()].into_iter().flatten() {
            prop_assert!(problem.status < 500, "{problem:?}");
        }
    }
}

#[test]
fn rows_that_span_the_pieces_of_a_long_stream_stay_whole() {
    let cell = |row: usize| format!("é{row},\r\n\"{}\"", "中".repeat(row % 50));
    let csv =
        lines("n,v\r", 30_000, |row| format!("{row},\"{}\"\r", cell(row).replace('"', "\"\"")));
    let json = json!(Vec::from_iter((0..30_000).map(|row| json!({ "v": cell(row) })))).to_string();
    let reader = read_with("v\nsome text\n", "types=v:text").reader(&["v"]);
    for file in [csv, json] {
        let (source, mut found) =
            (FileSource::Arriving(Box::new(Trickle(file.as_bytes(), 999))), Vec::new());
        let streamed = reader.stream(source, &Default::default(), &Default::default(), |batch| {
            let column = &batch.table.columns[0];
            found.extend((0..batch.table.rows).map(|row| column.cell(row).to_text().into_owned()));
            Ok(())
        });
        streamed.unwrap();
        assert!(found.into_iter().eq((0..30_000).map(cell)));
    }
}
