"""A contract for ``lint-imports``: a private module is imported only inside its own package."""

from importlinter import Contract, ContractCheck, output


class PrivateModules(Contract):
    def check(self, graph, verbose):
        trespasses = [
            f"{importer} imports {module}"
            for module in graph.modules
            for package in packages_that_hide(module)
            for importer in graph.find_modules_that_directly_import(module)
            if not f"{importer}.".startswith(f"{package}.")
        ]
        return ContractCheck(kept=not trespasses, metadata={"trespasses": sorted(trespasses)})

    def render_broken_contract(self, check):
        for trespass in check.metadata["trespasses"]:
            output.print_error(f"{trespass}. Import from the package, which must offer the name.")


def packages_that_hide(module):
    parts = module.split(".")
    return [".".join(parts[:at]) for at in range(1, len(parts)) if parts[at].startswith("_")]
