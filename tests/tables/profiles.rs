//! What is shown about each column, and the file that columns are stored in.

use fitd::{
    problem::Code,
    table::{self, COLUMNS_FILE, ORIGINAL_FILE, Unused},
};

use crate::rig::{lines, read, upload};

#[test]
fn figures_of_a_file_that_is_read_in_several_windows() {
    let rows = 700_000;
    let file = lines("n,large,digit,code", rows, |row| {
        format!(
            "{row},{},{},k{}",
            row + 1_000_000_000,
            row % 10,
            if row % 4 == 0 { 0 } else { row }
        )
    });
    let dataset = upload(file.as_bytes(), "", None, &Default::default()).unwrap();
    let (large, count) = (dataset.profile("large"), rows as f64);
    assert_eq!((large.min, large.max), (Some(1e9), Some(1e9 + count - 1.0)));
    assert!((large.mean.unwrap() - (1e9 + (count - 1.0) / 2.0)).abs() < 1e-4);
    assert!((large.sd.unwrap() / (count * (count + 1.0) / 12.0).sqrt() - 1.0).abs() < 1e-10);
    assert_eq!(Vec::from_iter(large.histogram.iter().map(|bin| bin.count)), [35_000; 20]);
    assert_eq!((large.distinct, dataset.profile("digit").distinct), (None, Some(10)));
    assert_eq!((large.unused, dataset.profile("n").unused), (None, Some(Unused::Identifier)));
    let commonest = &dataset.profile("code").levels[0];
    assert_eq!((commonest.value.as_str(), commonest.count), ("k0", 175_000));
}

#[test]
fn ids_constants_and_empty_columns_are_marked() {
    let dataset = read(lines("OrderId,code,same,none,shop_id,size", 30, |row| {
        format!("{},AB-{row}x,7,,{},{}", 500 + 3 * row, row % 3, 100 + 7 * row)
    }));
    let unused = Vec::from_iter(dataset.description.columns.iter().map(|column| column.unused));
    let id = Some(Unused::Identifier);
    assert_eq!(unused, [id, id, Some(Unused::Constant), Some(Unused::Empty), None, None]);
}

#[test]
fn a_code_for_a_gap_is_pointed_at() {
    let column = |odd: i32| {
        let value = |row: usize| if row % 10 == 3 { odd } else { row as i32 + 60 };
        read(lines("v", 40, |row| value(row).to_string())).profile("v").suspected_missing
    };
    assert_eq!([-200, 9999, 99, 5000].map(column), [Some(-200.0), Some(9999.0), None, None]);
}

#[test]
fn dates_in_order_and_extreme_numbers() {
    let dataset =
        read("a,b,c\n2024-01-03,2024-01-01,1e308\n2024-01-02,2024-01-03,-1e308\n,2024-01-02,0\n");
    assert_eq!((dataset.profile("a").in_order, dataset.profile("b").in_order), (true, false));
    assert_eq!(dataset.profile("a").earliest.as_deref(), Some("2024-01-02"));
    assert!((dataset.profile("c").sd.unwrap() / 1e308 - 1.0).abs() < 1e-15);
}

#[test]
fn any_changed_byte_of_stored_columns_is_noticed() {
    let (folder, file) = (tempfile::tempdir().unwrap(), b"id,a,b\nx1,1.5,yes\nx2,,no\n");
    table::upload(&file[..], &Default::default(), None, &Default::default(), folder.path())
        .unwrap();
    assert_eq!(std::fs::read(folder.path().join(ORIGINAL_FILE)).unwrap(), file);
    let stored = std::fs::read(folder.path().join(COLUMNS_FILE)).unwrap();
    for position in 0..stored.len() {
        let (mut changed, path) = (stored.clone(), folder.path().join(position.to_string()));
        changed[position] ^= 1;
        std::fs::write(&path, changed).unwrap();
        assert_eq!(table::open(&path).unwrap_err().code, Code::Damaged);
    }
}
