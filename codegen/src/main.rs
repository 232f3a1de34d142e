//! Writes the checked-in files that derive from `proto/`.

use std::{collections::BTreeMap, error::Error, fs, path::Path};

use prost_build::Module;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Each version's file, with the name of the Rust module that it becomes.
const VERSIONS: [(&str, &str); 2] = [("lf/a2a/v1/a2a.proto", "v10"), ("a2a/v1/a2a.proto", "v03")];
const ERROR_DETAILS: [&str; 2] = ["google/rpc/status.proto", "google/rpc/error_details.proto"];
const GRPC_OUTPUT: &str = "crates/grpc/src/generated";
const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn main() -> Result<()> {
    for (name, content) in outdated()? {
        let written = fs::write(Path::new(ROOT).join(&name), content);
        written.map_err(|error| format!("cannot write {name}: {error}"))?;
        println!("wrote {name}");
    }
    Ok(())
}

fn outdated() -> Result<BTreeMap<String, Vec<u8>>> {
    let root = Path::new(ROOT);
    let mut files = generate(&root.join("proto"))?;
    files.retain(|name, content| !fs::read(root.join(name)).is_ok_and(|now| now == *content));
    Ok(files)
}

/// Every derived file, by its path in the repository.
fn generate(proto: &Path) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut files = BTreeMap::new();
    for (file, module) in VERSIONS {
        files.insert(format!("{GRPC_OUTPUT}/{module}.rs"), messages(proto, file)?.into_bytes());
    }
    let mut compiler = protox::Compiler::new([proto])?;
    compiler.include_imports(true).open_files(VERSIONS.map(|(file, _)| file))?;
    // Encoded by protox, because prost's own descriptor types drop `field_behavior`.
    files.insert(format!("{GRPC_OUTPUT}/a2a.binpb"), compiler.encode_file_descriptor_set());
    compiler.open_files(ERROR_DETAILS)?;
    files.insert("conformance/src/a2a.binpb".into(), compiler.encode_file_descriptor_set());
    Ok(files)
}

/// The Rust messages of one file. There are no service stubs: one dispatcher serves both versions.
fn messages(proto: &Path, file: &str) -> Result<String> {
    let descriptors = protox::compile([file], [proto])?.file;
    let module = |package: &str| Module::from_protobuf_package_name(package);
    let wanted = module(descriptors.last().ok_or("no descriptor was compiled")?.package());
    let requests = descriptors.into_iter().map(|file| (module(file.package()), file)).collect();
    let mut modules =
        prost_build::Config::new().bytes(["."]).btree_map(["."]).generate(requests)?;
    let code = modules.remove(&wanted).ok_or("no code was generated")?;
    Ok(format!("// @generated from proto/{file} by `cargo run -p a2akit-codegen`.\n{code}"))
}

#[test]
fn the_checked_in_files_match_the_schemas() {
    let names: Vec<_> = outdated().unwrap().into_keys().collect();
    assert!(names.is_empty(), "run `just codegen` to bring {names:?} up to date");
}
