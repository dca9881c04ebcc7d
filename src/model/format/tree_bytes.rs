//! A tree as bytes, about eight for each leaf.
//!
//! Nodes follow each other parent first, left before right, so whatever parses is a tree. Each
//! starts with a tag, and whole numbers are Protocol Buffers varints.
//!
//! | Tag | Then |
//! |---|---|
//! | 0 | a leaf's rows, and its value as an `f32` |
//! | 1 | a leaf's rows, its count of classes, and each class with, unless it is alone, its `f32` |
//! | 3 + 3 × feature | the last bin on the left, as a byte; the gap goes left |
//! | 4 + 3 × feature | the same; the gap goes right |
//! | 5 + 3 × feature | a count of bytes, and the bits of the bins that go right |

use bytes::{Buf, BufMut};
use prost::encoding::{decode_varint, encode_varint};

use super::{Fault, Stores, limits::TREE_DEPTH, v1};
use crate::learn::trees::{MOST_DEPTH, Rule, Tree};

const _: () = assert!(MOST_DEPTH == TREE_DEPTH, "explanations have a table for each depth");

impl Stores<Tree> for v1::Tree {
    fn store(tree: &Tree) -> Self {
        let mut bytes = Vec::with_capacity(tree.nodes.len() * 5);
        write(tree, 0, &mut bytes);
        Self(bytes.into())
    }

    fn load(self) -> Result<Tree, Fault> {
        let (mut tree, mut rest) = (Tree::new(0), &self.0[..]);
        read(&mut tree, 0, 0, &mut rest).filter(|_| rest.is_empty()).ok_or("a tree is damaged")?;
        tree.nodes.shrink_to_fit();
        tree.sets.shrink_to_fit();
        tree.shares.shrink_to_fit();
        Ok(tree)
    }
}

fn write(tree: &Tree, at: usize, out: &mut Vec<u8>) {
    let node = tree.nodes[at];
    if let Some(children) = tree.children(at) {
        encode_varint(3 + 3 * u64::from(node.feature) + u64::from(node.low), out);
        if node.tests_set() {
            out.push(tree.set(node).len() as u8);
            out.extend(tree.set(node));
        } else {
            out.push(node.low + node.span);
        }
        return children.into_iter().for_each(|child| write(tree, child, out));
    }
    out.push(u8::from(!tree.shares.is_empty()));
    encode_varint(node.rows.into(), out);
    if tree.shares.is_empty() {
        return out.put_f32_le(node.value());
    }
    let shares = tree.shares(at);
    encode_varint(shares.len() as u64, out);
    for share in shares {
        encode_varint(share.class.into(), out);
        if shares.len() > 1 {
            out.put_f32_le(share.value);
        }
    }
}

/// Makes the leaf `at` into the subtree that `bytes` start with, and returns its rows.
fn read(tree: &mut Tree, at: usize, depth: usize, bytes: &mut &[u8]) -> Option<u32> {
    let tag: u32 = whole(bytes)?;
    let rows = match tag {
        0 | 1 => {
            let rows = whole(bytes).filter(|&rows| rows > 0)?;
            read_leaf(tree, at, tag == 1, bytes)?;
            rows
        }
        3.. if depth < TREE_DEPTH => {
            let byte = bytes.try_get_u8().ok()?;
            let rule = if tag % 3 == 2 {
                let mut set = [0; 32];
                bytes.try_copy_to_slice(set.get_mut(..usize::from(byte))?).ok()?;
                Rule::Among(set)
            } else {
                Rule::Above { last: byte, gap_right: tag % 3 == 1 }
            };
            let left = tree.split(at, u16::try_from(tag / 3 - 1).ok()?, &rule, [0; 2]);
            let left_rows = read(tree, left, depth + 1, bytes)?;
            left_rows.checked_add(read(tree, left + 1, depth + 1, bytes)?)?
        }
        _ => return None,
    };
    tree.nodes[at].rows = rows;
    Some(rows)
}

fn read_leaf(tree: &mut Tree, at: usize, has_shares: bool, bytes: &mut &[u8]) -> Option<()> {
    // All leaves are of one kind. Nodes have no rows until the first leaf is read.
    let is_first = tree.nodes.iter().all(|node| node.rows == 0);
    if !is_first && has_shares == tree.shares.is_empty() {
        return None;
    }
    let number = |bytes: &mut &[u8]| bytes.try_get_f32_le().ok().filter(|x| x.is_finite());
    if !has_shares {
        tree.set_value(at, number(bytes)?);
        return Some(());
    }
    let count: u16 = whole(bytes).filter(|&count| count > 0)?;
    let share = |_| Some((whole(bytes)?, if count > 1 { number(bytes)? } else { 1.0 }));
    let shares: Vec<_> = (0..count).map(share).collect::<Option<_>>()?;
    tree.set_shares(at, shares.into_iter());
    Some(())
}

fn whole<T: TryFrom<u64>>(bytes: &mut &[u8]) -> Option<T> {
    decode_varint(bytes).ok()?.try_into().ok()
}
