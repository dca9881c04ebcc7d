//! Whole files in the text formats.

use fitd::table::{
    Column, Description, Format, Input, InputReader, Limits, ReadOptions, Values, read_table,
};

pub fn check(bytes: &[u8]) {
    let format = match bytes.first() {
        Some(b'{' | b'[') => Format::Json,
        _ if bytes.starts_with(b"# name") => Format::Octave,
        _ => Format::Csv,
    };
    let options = ReadOptions { format: Some(format), ..ReadOptions::default() };
    let Ok((table, description)) = read_table(bytes, &options) else { return };
    assert_eq!(description.rows, table.rows as u64);
    assert_eq!(table.objects(0..table.rows, &Default::default()).len(), table.rows);
    for column in &table.columns {
        if let Values::Numbers(numbers) = &column.values {
            assert!(!numbers.iter().any(f64::is_infinite));
        }
    }
    // The description is stored, and must load again.
    let stored = serde_json::to_vec(&description).unwrap();
    serde_json::from_slice::<Description>(&stored).unwrap();

    let input = |column: &Column| Input { name: column.name.to_string(), kind: column.kind };
    let inputs: Vec<Input> = table.columns.iter().map(input).collect();
    let reader = InputReader::new(&inputs, &description.read_as);
    if let Ok((scored, _)) = reader.read(bytes, &options, &Limits::default()) {
        assert_eq!(scored.columns.len(), inputs.len());
    }
}
