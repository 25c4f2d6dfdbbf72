//! The link between this crate's types and any bindings to `seqmark:ids/types`.

/// Converts `Block` and `Error` to and from the types in a module that wit-bindgen or wasmtime
/// generated. Each generates its own, in a crate that this one cannot name.
#[doc(hidden)]
#[macro_export]
macro_rules! wit_conversions {
    ($types:ident) => {
        $crate::wit_conversions!($types: NotFound AlreadyExists Exhausted WouldReissue Invalid Denied Unavailable StoreRewound);
    };
    ($types:ident: $($case:ident)+) => {
        impl From<$crate::Block> for $types::Block {
            fn from(block: $crate::Block) -> Self {
                Self { first: block.first(), step: block.step(), count: block.count() }
            }
        }

        impl TryFrom<$types::Block> for $crate::Block {
            type Error = $crate::Error;
            fn try_from(block: $types::Block) -> $crate::Result<Self> {
                Self::new(block.first, block.step, block.count)
            }
        }

        impl From<$crate::Error> for $types::Error {
            fn from(error: $crate::Error) -> Self {
                match error.code {
                    $($crate::Code::$case => Self::$case(error.message),)+
                    _ => Self::Other(error.message),
                }
            }
        }

        impl From<$types::Error> for $crate::Error {
            fn from(error: $types::Error) -> Self {
                match error {
                    $($types::Error::$case(message) => $crate::Code::$case.error(message),)+
                    $types::Error::Other(message) => $crate::Code::Other.error(message),
                }
            }
        }
    };
}
