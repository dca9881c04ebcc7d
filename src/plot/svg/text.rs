//! Fitting text into a space without a font at hand, and keeping it text.

use unicode_segmentation::UnicodeSegmentation;

/// An estimate, a little generous, for common sans-serif fonts.
pub fn width(text: &str, size: f64) -> f64 {
    let ems = |grapheme: &str| match grapheme.chars().next().unwrap_or(' ') {
        'i' | 'j' | 'l' | 'f' | 't' | 'r' | 'I' | ' ' | '.' | ',' | ':' | '(' | ')' => 0.34,
        'm' | 'w' | 'M' | 'W' | '%' | '@' => 0.9,
        '#' | '=' | '&' | '+' | '<' | '>' => 0.8,
        'A'..='Z' => 0.7,
        '\u{2e80}'.. => 1.02,
        _ => 0.58,
    };
    text.graphemes(true).map(ems).sum::<f64>() * size
}

/// `text`, with its middle left out if it is too wide. Names often differ only at their ends.
pub fn shortened(text: &str, size: f64, room: f64) -> String {
    if width(text, size) <= room {
        return text.to_owned();
    }
    let fitting = |graphemes: &mut dyn Iterator<Item = &str>, mut room: f64| -> usize {
        let fits = |grapheme: &&str| {
            room -= width(grapheme, size);
            room >= 0.0
        };
        graphemes.take_while(fits).map(str::len).sum()
    };
    let start = fitting(&mut text.graphemes(true), (room - size) * 0.6);
    let end = fitting(&mut text.graphemes(true).rev(), (room - size) * 0.4);
    format!("{}…{}", &text[..start], &text[text.len() - end..])
}

/// Breaks `text` into lines at spaces.
pub fn wrapped(text: &str, size: f64, room: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if width(line, size) + width(word, size) + size / 3.0 <= room => {
                line.extend([" ", word]);
            }
            _ => lines.push(shortened(word, size, room)),
        }
    }
    lines
}

/// `text` as XML content. XML has no way to write most control characters.
pub fn escaped(text: &str) -> String {
    let mut xml = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => xml.push_str("&amp;"),
            '<' => xml.push_str("&lt;"),
            '>' => xml.push_str("&gt;"),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => xml.push(' '),
            _ => xml.push(character),
        }
    }
    xml
}
