from benchmarks import reliability, running
from benchmarks.reliability import drift, feedback, intervals, misstated, unknown

running.main(
    reliability.__doc__,
    {
        "accuracy": intervals.of_accuracy,
        "shares": intervals.of_shares,
        "unknown-mail": unknown.on_mail,
        "unknown-tables": unknown.on_tables,
        "doubled": misstated.doubled,
        "two-bags": misstated.two_bags,
        "swapped": misstated.swapped,
        "feedback": feedback.main,
        "drift": drift.main,
    },
)
