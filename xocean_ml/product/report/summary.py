"""The few lines that head the report, and that the command prints."""

from xocean_ml.learn.summary import findings
from xocean_ml.product.report import tables
from xocean_ml.product.report.contents import Contents
from xocean_ml.product.report.methods import method_in_words
from xocean_ml.quantities.provenance import is_simulated


def lines(contents: Contents, for_report: bool = False) -> list[str]:
    """Whether anything was simulated, the skill, any outliers, and each table's figure for the whole.

    The report calls variables by their long names, and gives a sample's value only if samples are shared.
    """
    recipe, product, found = contents.recipe, contents.product, []
    words = contents.words if for_report else {}
    if recipe.observations.simulate:
        found.append("The observations are SIMULATED: nothing here was measured.")
    elif is_simulated(product):
        found.append("Some inputs are SIMULATED, not measured.")
    for name, model in contents.models.items():
        called = words.get(name, name)
        if model.validation:
            main = model.validation.skill[0]
            held = f"; 90 % intervals held {100 * main['coverage']:.0f} %" if "coverage" in main else ""
            method = method_in_words(model) if for_report else model.method
            units = f" {model.target.units}" if for_report and model.target.units not in (None, "1") else ""
            found.append(
                f"Skill of {called} ({method}, {model.provenance['samples']:,} samples; held out: "
                f"{main['description']}): R2 {main['r2']:.2f}, RMSE {main['rmse']:.3g}{units}{held}"
            )
        whose = f"For {called}: " if len(contents.models) > 1 else ""
        found += [whose + line for line in findings(model, recipe.observations.share or not for_report)]
        found += filter(None, [tables.extrapolation(product, name, called)])
    for table in contents.tables:
        called, years = words.get(table.variable, table.variable), contents.years_of(table.variable)
        line = tables.headline(table.settings, called, contents.read(table.file), years)
        if line and line not in found:
            found.append(line)
    return found
