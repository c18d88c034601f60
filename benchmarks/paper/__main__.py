from benchmarks import paper, running
from benchmarks.paper import figure_2, joint, table_3, table_4, table_5

running.main(
    paper.__doc__,
    {
        "table-3": table_3.main,
        "table-4": table_4.main,
        "table-5": table_5.main,
        "figure-2": figure_2.main,
        "joint": joint.main,
    },
)
