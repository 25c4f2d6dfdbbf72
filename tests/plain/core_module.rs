//! `seqmark.core.wasm`, through wasmtime's API for core modules. Each name, signature and offset here is
//! read from docs/core-module.md.

use std::collections::BTreeSet;

use seqmark_tests::in_repository;
use wasmtime::{
    AsContextMut, Caller, Engine, ExternType, Func, Instance, Linker, Memory, Module, Store, Val,
};

const PAGE: &str = include_str!("../../docs/core-module.md");

/// The cells of each row of the table under a heading.
fn rows(heading: &str) -> Vec<Vec<&'static str>> {
    let lines = PAGE.split_once(&format!("# {heading}\n")).unwrap().1.lines();
    let table =
        lines.skip_while(|line| !line.starts_with("|-")).skip(1).take_while(|line| line.starts_with('|'));
    table.map(|line| line.split('|').skip(1).map(|cell| cell.trim().trim_matches('`')).collect()).collect()
}

/// Where a field lies in a type.
fn offset(kind: &str, field: &str) -> usize {
    let row = rows("Memory").into_iter().find(|row| row[0] == kind).unwrap();
    let found =
        row[2].split(", ").find_map(|each| each.split_once(": ").filter(|(_, rest)| rest.starts_with(field)));
    found.unwrap_or_else(|| panic!("{kind} has no {field}")).0.parse().unwrap()
}

fn size(kind: &str) -> usize {
    rows("Memory").into_iter().find(|row| row[0] == kind).unwrap()[1].parse().unwrap()
}

fn export_name(short: &str) -> &'static str {
    rows("Exports").into_iter().map(|row| row[0]).find(|name| name.ends_with(&format!("#{short}"))).unwrap()
}

fn module(engine: &Engine) -> Module {
    Module::from_file(engine, in_repository("guest/dist/seqmark.core.wasm")).unwrap()
}

#[test]
fn the_page_has_every_import_and_export_with_its_signature() {
    let module = module(&Engine::default());
    let signature = |kind: ExternType| {
        let kind = kind.func()?.clone();
        Some(kind.params().chain(kind.results()).map(|value| value.to_string()).collect::<Vec<_>>())
    };
    let told = |row: &[&str]| {
        let words = row[1].split([' ', ',']).chain(row[2].split([' ', ',']));
        (
            row[0].to_owned(),
            words.filter(|word| ["i32", "i64"].contains(word)).map(String::from).collect::<Vec<_>>(),
        )
    };
    let imports = module.imports().inspect(|each| assert!(PAGE.contains(&format!("`{}`", each.module()))));
    let imports: BTreeSet<_> =
        imports.map(|each| (each.name().into(), signature(each.ty()).unwrap())).collect();
    assert_eq!(imports, rows("Imports").iter().map(|row| told(row)).collect());
    let exports = module.exports().filter(|each| !each.name().starts_with("cabi_realloc_wit_bindgen"));
    let exports: BTreeSet<_> =
        exports.filter_map(|each| Some((each.name().into(), signature(each.ty())?))).collect();
    let listed = rows("Exports");
    let posts = listed.iter().filter(|row| row[2].contains("result"));
    let posts = posts.map(|row| (format!("cabi_post_{}", row[0]), vec!["i32".into()]));
    assert_eq!(exports, listed.iter().map(|row| told(row)).chain(posts).collect());
}

fn put(bytes: &mut [u8], at: usize, value: &[u8]) {
    bytes[at..][..value.len()].copy_from_slice(value);
}

fn reservation(first: i64, count: i64) -> Vec<u8> {
    let mut bytes = vec![0; size("reservation")];
    for (field, value) in [("first", first), ("step", 1), ("count", count)] {
        put(&mut bytes, offset("reservation", "block") + offset("block", field), &value.to_le_bytes());
    }
    bytes[offset("reservation", "auto")] = 1;
    bytes
}

fn allocate(mut store: impl AsContextMut, memory: Memory, realloc: Func, bytes: &[u8], align: i32) -> i32 {
    let realloc = realloc.typed::<(i32, i32, i32, i32), i32>(&store).unwrap();
    let at = realloc.call(&mut store, (0, 0, align, bytes.len().try_into().unwrap())).unwrap();
    memory.write(store, at.try_into().unwrap(), bytes).unwrap();
    at
}

/// Its data is the tidemark. With none, the store is down.
struct Host(Store<Option<i64>>, Instance);

impl Host {
    fn new() -> Host {
        let engine = Engine::default();
        let (mut linker, module) = (Linker::new(&engine), module(&engine));
        let needed = module.imports().find(|each| each.name() == "reserve").unwrap();
        let reserve = |mut caller: Caller<Option<i64>>, given: &[Val], _: &mut [Val]| {
            let parameter = |name| {
                &given[rows("Imports")[0][1].split(", ").position(|each| each.ends_with(name)).unwrap()]
            };
            let memory = caller.get_export("memory").unwrap().into_memory().unwrap();
            let count = parameter(if parameter(" has-want").unwrap_i32() == 1 { " want" } else { " need" })
                .unwrap_i64();
            let mut reply = vec![0; offset("result", "value") + size("reservation")];
            if let Some(tidemark) = caller.data_mut() {
                put(&mut reply, offset("result", "value"), &reservation(*tidemark + 1, count));
                *tidemark += count;
            } else {
                let realloc = caller.get_export("cabi_realloc").unwrap().into_func().unwrap();
                let text =
                    [allocate(&mut caller, memory, realloc, b"down", 1), 4].map(i32::to_le_bytes).concat();
                reply[offset("result", "is-error")] = 1;
                reply[offset("result", "value") + offset("error", "code")] = 6;
                put(&mut reply, offset("result", "value") + offset("error", "text"), &text);
            }
            Ok(memory.write(caller, parameter(" out").unwrap_i32().try_into()?, &reply)?)
        };
        linker.func_new(needed.module(), "reserve", needed.ty().unwrap_func().clone(), reserve).unwrap();
        linker.func_wrap(needed.module(), "now-ms", seqmark_drivers::now_ms).unwrap();
        let mut store = Store::new(&engine, Some(1 << 53));
        let instance = linker.instantiate(&mut store, &module).unwrap();
        Host(store, instance)
    }

    fn memory(&mut self) -> Memory {
        self.1.get_memory(&mut self.0, "memory").unwrap()
    }

    fn give(&mut self, bytes: &[u8], align: i32) -> i32 {
        let (memory, realloc) = (self.memory(), self.1.get_func(&mut self.0, "cabi_realloc").unwrap());
        allocate(&mut self.0, memory, realloc, bytes, align)
    }

    fn bytes(&mut self, at: usize, length: usize) -> Vec<u8> {
        self.memory().data(&self.0)[at..][..length].into()
    }

    fn number(&mut self, at: usize) -> i64 {
        i64::from_le_bytes(self.bytes(at, 8).try_into().unwrap())
    }

    /// The address and length of a string or a list.
    fn span(&mut self, at: usize) -> [usize; 2] {
        [0, 4].map(|half| u32::from_le_bytes(self.bytes(at + half, 4).try_into().unwrap()) as usize)
    }

    fn run(&mut self, export: &str, given: &[Val]) -> usize {
        let function = self.1.get_func(&mut self.0, export).unwrap();
        let mut results = vec![Val::I32(0); function.ty(&self.0).results().len()];
        function.call(&mut self.0, given, &mut results).unwrap();
        results.first().map_or(0, |at| at.unwrap_i32().try_into().unwrap())
    }

    /// Calls an export with a name and more, and gives `read` the address of its value.
    fn call<T>(
        &mut self,
        short: &str,
        name: &str,
        more: &[Val],
        read: fn(&mut Host, usize) -> T,
    ) -> Result<T, String> {
        let named = [self.give(name.as_bytes(), 1), name.len().try_into().unwrap()].map(Val::I32);
        let at = self.run(export_name(short), &[&named, more].concat());
        let value = at + offset("result", "value");
        let result = if self.bytes(at + offset("result", "is-error"), 1) == [0] {
            Ok(read(self, value))
        } else {
            let ([text, length], code) =
                (self.span(value + offset("error", "text")), self.bytes(value, 1)[0]);
            let page = PAGE.replace('\n', " ");
            let code = page.split_once(&format!(" {code} `")).unwrap().1.split_once('`').unwrap().0;
            Err(format!("{code}: {}", String::from_utf8(self.bytes(text, length)).unwrap()))
        };
        self.run(&format!("cabi_post_{}", export_name(short)), &[Val::I32(at.try_into().unwrap())]);
        result
    }

    fn next(&mut self, name: &str) -> Result<i64, String> {
        self.call("next-value", name, &[], Host::number)
    }

    fn take(&mut self) -> Vec<i64> {
        let read = |host: &mut Host, at| {
            let [first, count] = host.span(at + offset("taken", "values"));
            (0..count).map(|place| host.number(first + 8 * place)).collect()
        };
        self.call("take", "a", &[Val::I32(3), Val::I64(0)], read).unwrap()
    }

    fn ask(&mut self) -> Vec<u8> {
        let given = [Val::I64(3), Val::I32(0), Val::I64(0)];
        self.call("ask", "a", &given, |host, at| host.bytes(at, size("wanted"))).unwrap()
    }

    fn supply(&mut self, wanted: &[u8], first: i64) -> bool {
        let mut bytes = vec![0; size("supplied")];
        put(&mut bytes, offset("supplied", "wanted"), wanted);
        for field in ["key", "name"] {
            put(&mut bytes, offset("wanted", field), &[self.give(b"a", 1), 1].map(i32::to_le_bytes).concat());
        }
        put(&mut bytes, offset("supplied", "reservation"), &reservation(first, 5));
        let given = Val::I32(self.give(&bytes, 8));
        let at = self.run(export_name("supply"), &[given]);
        assert_eq!(self.bytes(at, 1), [0]);
        self.bytes(at + offset("small result", "value"), 1) == [1]
    }
}

#[test]
fn a_host_with_a_store_of_its_own_draws_and_reads_errors_in_bounded_memory() {
    let mut host = Host::new();
    assert_eq!([host.next("Orders"), host.next("orders")], [Ok((1 << 53) + 1), Ok((1 << 53) + 2)]);
    let block = |host: &mut Host, at| {
        ["first", "step", "count"].map(|field| host.number(at + offset("block", field)))
    };
    assert_eq!(host.call("next-block", "other", &[Val::I64(7)], block).unwrap()[1..], [1, 7]);
    assert_eq!(host.next(""), Err("invalid: a name cannot be empty".into()));
    *host.0.data_mut() = None;
    let before = host.memory().size(&host.0);
    (0..5_000)
        .for_each(|_| assert_eq!(host.next("a name that is not known"), Err("unavailable: down".into())));
    assert_eq!(host.memory().size(&host.0), before);
}

#[test]
fn a_host_that_awaits_its_store_supplies_each_block_once() {
    let mut host = Host::new();
    *host.0.data_mut() = None;
    let (wanted, rival) = (host.ask(), host.ask());
    assert_eq!(host.take(), [0; 0]);
    assert_eq!(
        [host.supply(&wanted, 11), host.supply(&wanted, 11), host.supply(&rival, 1)],
        [true, false, false]
    );
    assert_eq!(host.take(), [11, 12, 13]);
    let late = host.ask();
    host.run(export_name("drop-all"), &[]);
    assert_eq!((host.supply(&late, 21), host.take()), (false, Vec::new()));
    let wanted = host.ask();
    assert_eq!((host.supply(&wanted, 31), host.take(), host.next("A")), (true, vec![31, 32, 33], Ok(34)));
}
