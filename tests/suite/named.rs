//! Products of matrices whose rows and columns have names.

use std::collections::BTreeMap;

use maskmul::algebra::{Plus, Times};
use maskmul::io::{self, EdgeRules};
use maskmul::named::{Name, NamedMatrix, Names};
use maskmul::{Error, Matrix, Result};
use proptest::prelude::*;

use crate::support::{cpus, properties};

type Triple = (u64, u64, i64);

/// The ways to name an axis: by ids that are their own indices, by a list of ids, or by labels that spell them.
fn named(triples: &[Triple], way: u8) -> Result<NamedMatrix<i64>> {
    match way {
        0 => {
            let len = triples.iter().map(|&(row, col, _)| row.max(col) + 1).max().unwrap_or(0);
            let matrix = Matrix::from_triples_with((len, len), triples.to_vec(), Plus)?;
            NamedMatrix::new(matrix, Names::own_ids(len), Names::own_ids(len))
        }
        1 => NamedMatrix::from_triples(triples.to_vec(), Plus),
        _ => {
            NamedMatrix::from_triples(triples.iter().map(|(row, col, x)| (row.to_string(), col.to_string(), *x)), Plus)
        }
    }
}

#[test]
fn a_masked_product_by_name_is_a_join_on_the_names() {
    let ids = || prop_oneof![8 => 0..7_u64, 1 => Just(1 << 50)];
    let operand = || (prop::collection::vec((ids(), ids(), -3..4_i64), 0..20), 0..3_u8);
    let outcome =
        properties(200).run(&(operand(), operand(), operand()), |((a, a_way), (b, b_way), (mask, mask_way))| {
            let mut want = BTreeMap::new();
            for &(row, inner, x) in &a {
                for &(_, col, y) in b.iter().filter(|entry| entry.0 == inner) {
                    if !mask.iter().any(|entry| (entry.0, entry.1) == (row, col)) {
                        *want.entry((row.to_string(), col.to_string())).or_insert(0) += x * y;
                    }
                }
            }
            let product = named(&a, a_way)?.mxm(&named(&b, b_way)?, (Plus, Times))?;
            let mask = named(&mask, mask_way)?.aligned_to(product.rows(), product.columns())?;
            let result = product.then(|all| all.mask(!mask.structure())).eval(&cpus()[0])?;
            let found: BTreeMap<_, _> =
                result.iter()?.map(|(row, col, x)| ((row.to_string(), col.to_string()), x)).collect();
            assert_eq!(found, want);
            Ok(())
        });
    outcome.unwrap();
}

#[test]
fn a_table_gives_its_rows_and_its_columns_their_own_names() -> Result<()> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |text: &str| {
        std::fs::write(&file, text).unwrap();
        io::read_named(&file, EdgeRules::default())?.cast::<f64>()
    };
    let ratings = read("user,item,rating\nann,tea,5\nbo,007,4\nann,7,1\nann,tea,1\n")?;
    assert_eq!((ratings.matrix().shape(), ratings.columns().get(1)), ((2, 3), Some("007".into())));
    assert_eq!(
        [ratings.get("ann", "tea")?, ratings.get("ann", 7)?, ratings.get("bo", 7)?],
        [Some(6.0), Some(1.0), None]
    );

    let hashed = read("18446744073709551615 3 2\n5 3 4\n")?;
    assert_eq!((hashed.matrix().shape(), hashed.rows().get(1)), ((2, 1), Some(Name::Id(u64::MAX))));
    let positions = read("%%MatrixMarket matrix coordinate real general\n3 3 1\n1 3 8\n")?;
    assert_eq!(positions.get(1, 3)?, Some(8.0));
    assert!(matches!(ratings.mxm(&positions, (Plus, Times)), Err(Error::Dimension(_))));
    Ok(())
}
