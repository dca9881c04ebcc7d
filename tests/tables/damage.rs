//! Files that are cut off, damaged, or larger than they look.

use fitd::table::Limits;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{
    formats::SALES,
    rig::{fixture, gzip, refusal, try_read, upload, wav, zip},
};

const CSV: &[u8] = b"a,b\n1,x\n2,y\n";

#[test]
fn a_file_that_is_cut_off_is_refused() {
    let others =
        [gzip(CSV), zip(&[("a.csv", CSV)]), wav(2, 8000, &[7; 100]), fixture("uneven.mat")];
    for file in SALES.map(fixture).into_iter().chain(others) {
        for end in [file.len() * 3 / 4, file.len() - 11] {
            refusal(upload(&file[..end], "", None, &Limits::default()), "");
        }
    }
}

#[test]
fn damage_anywhere_gives_a_table_or_a_refusal() {
    let mut random = StdRng::seed_from_u64(1);
    let names = SALES.into_iter().chain(["kinds.parquet", "report.xlsx", "even.mat", "uneven.mat"]);
    let texts = [CSV.to_vec(), br#"{"data": [{"a": {"b": [1]}, "c": "\u00e9"}]}"#.to_vec()];
    for whole in names.map(fixture).chain(texts).chain([wav(2, 8000, &[7; 8]), gzip(CSV)]) {
        for _ in 0..60 {
            let mut file = whole.clone();
            for _ in 0..random.random_range(1..4) {
                file[random.random_range(0..whole.len())] = random.random();
            }
            if let Err(problem) = try_read(&file, "") {
                assert!(matches!(problem.status, 400 | 413 | 422), "{problem:?}");
            }
        }
    }
}

fn ods(rows: &str) -> Vec<u8> {
    let content = format!(
        "<office:document-content><office:body><office:spreadsheet><table:table table:name=\"A\">{rows}\
         </table:table></office:spreadsheet></office:body></office:document-content>"
    );
    zip(&[("content.xml", content.as_bytes())])
}

#[test]
fn what_unpacks_past_the_limit_is_refused() {
    let limits = Limits { bytes: 1_000_000, ..Limits::default() };
    let long = "1,2\n".repeat(500_000).into_bytes();
    let repeated = |count: u32, cell: &str| {
        ods(&format!(
            "<table:table-row table:number-rows-repeated=\"{count}\"><table:table-cell \
             table:number-columns-repeated=\"{count}\" office:value-type=\"string\"><text:p>{cell}</text:p>\
             </table:table-cell></table:table-row>"
        ))
    };
    for file in [
        gzip(&long),
        zip(&[("a.csv", &long)]),
        zip(&[("xl/workbook.xml", &long)]),
        repeated(10_000, ""),
        repeated(100, &"x".repeat(1000)),
        repeated(100, "<text:s text:c=\"30000\"/>"),
        fixture("bomb.parquet"),
        fixture("bomb.arrow"),
        fixture("bomb.mat"),
    ] {
        assert!(file.len() < 100_000);
        assert_eq!(refusal(upload(&file, "", None, &limits), "").status, 413);
    }
}

#[test]
fn a_parquet_page_cannot_declare_more_than_it_could_hold() {
    let mut file = fixture("bomb.parquet");
    // The first page's unpacked size is a varint of four bytes. This makes it 128 MiB.
    assert_eq!([file[4], file[6], file[11]], [0x15; 3]);
    file[7..11].copy_from_slice(&[0xfe, 0xff, 0xff, 0x7f]);
    let limits = Limits { bytes: 10_000_000, ..Limits::default() };
    refusal(upload(&file, "", None, &limits), "larger than the limit");
}

#[test]
fn a_huge_count_anywhere_in_a_parquet_file_allocates_nothing() {
    let (whole, huge) = (fixture("deltas.parquet"), [0xfe, 0xff, 0xff, 0xff, 0xff, 0xff, 0x07]);
    for start in 4..whole.len() - huge.len() {
        let mut file = whole.clone();
        file[start..][..huge.len()].copy_from_slice(&huge);
        assert!(try_read(file, "").err().is_none_or(|problem| problem.status < 500));
    }
}

#[test]
fn columns_cells_rows_and_nesting_have_limits() {
    let cell = "x".repeat((1 << 20) + 1);
    refusal(try_read("1,".repeat(20_001), ""), "20000 columns");
    let keys: String = (0..20_001).map(|key| format!("\"k{key}\": 1,")).collect();
    refusal(try_read(format!("[{{{keys}}}]"), ""), "20000 columns");
    assert_eq!(refusal(try_read(format!("a,b\n1,2\n3,{cell}\n"), ""), "A cell").row, Some(2));
    refusal(try_read(format!(r#"[{{"a": "{cell}"}}]"#), ""), "A cell");
    refusal(try_read(cell.repeat(17), ""), "A row");
    refusal(try_read(r#"{"a":"#.repeat(100_000), ""), "32 levels");
    refusal(try_read("[".repeat(100_000), ""), "32 levels");
    refusal(try_read(fixture("deep.parquet"), ""), "32 levels");
    refusal(try_read(gzip(&gzip(&gzip(CSV))), ""), "");
}

#[test]
fn what_is_no_table_is_named() {
    refusal(try_read("", ""), "empty");
    refusal(try_read("<!DOCTYPE html><p>Sign in", ""), "web page");
    refusal(try_read(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01", ""), "neither text");
}
