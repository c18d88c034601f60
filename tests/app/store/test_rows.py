import pytest
import sqlalchemy as sa

from meanmap.app.store import chunks, uploads
from meanmap.app.store.tables import Chunk
from meanmap.core.data.cells import categories
from tests.support.api import MODEL, assert_problem, ok
from tests.support.stored import read_by_fit

SHARES = {"a": {"x": 1}, "b": {"y": 1}, "c": {"x": 0.5, "y": 0.5}}


def put(api, **cells_by_bag):
    bags = [
        {"name": name, "proportions": SHARES[name], "rows": [{"v": cell} for cell in cells]}
        for name, cells in cells_by_bag.items()
    ]
    return api.http.post(f"{MODEL}/bags", json={"bags": bags})


def stored(database):
    with database.reading() as session:
        found = session.execute(sa.select(Chunk.data, Chunk.stats).order_by(Chunk.id)).all()
    return [list(chunks.unpack(data).columns["v"]) for data, _ in found], str([s for _, s in found])


def test_cells_and_names_stay_as_they_were_sent(api, database):
    row = {"*": "02134", "^a.*$": "1.10", "": 0.1 + 0.2, "a\0b": 7, "empty": None}
    for bag in "ab":
        api.put_bag(bag, [row], SHARES[bag])
    api.request_fit(columns=dict.fromkeys(row, "category"))
    assert read_by_fit(database, 1) == ({name: [cell] * 2 for name, cell in row.items()}, "ab")


def test_uploads_of_different_types_lose_nothing(api, database):
    cells = [1, 2.5, 2**53 + 1, 10**30, "x", None, 1e-7, 1e22]
    ok(put(api, a=cells[:1], b=cells[1:2]))
    for cell in cells[2:]:
        ok(api.http.post(f"{MODEL}/bags/b", json={"rows": [{"v": cell}]}))
    api.request_fit()
    assert categories(read_by_fit(database, 1)[0]["v"]) == categories(cells)


def test_bags_that_share_a_chunk_are_erased_from_it_one_by_one(api, database):
    ok(put(api, a=["secret", "a2"], b=["b1"], c=["c1"]))
    assert stored(database)[0] == [["secret", "a2", "b1", "c1"]]
    ok(api.http.delete(f"{MODEL}/bags/a"))
    assert stored(database)[0] == [["b1", "c1"]]
    assert "secret" not in stored(database)[1]

    api.request_fit()
    ok(put(api, b=["new"], a=["a3"]))
    api.request_fit()
    assert read_by_fit(database, 1) == ({"v": ["b1", "c1"]}, "bc")
    assert read_by_fit(database, 2) == ({"v": ["c1", "new", "a3"]}, "cba")
    ok(api.http.post(f"{MODEL}/versions/1/cancel"))
    assert stored(database)[0] == [["c1"], ["new", "a3"]]


@pytest.mark.parametrize("cells_per_chunk", [4, 1000])
def test_an_odd_cell_is_named_by_its_bag_and_row(api, monkeypatch, cells_per_chunk):
    monkeypatch.setattr(uploads, "CELLS_PER_CHUNK", cells_per_chunk)
    monkeypatch.setattr(chunks, "BYTES_PER_CHUNK", 16 * cells_per_chunk)
    assert_problem(
        put(api, a=range(9), b=[*range(20), "inf"]), 422, "not_a_number", "row 21 of bag 'b'"
    )
    ok(put(api, a=range(9), b=range(20)))
    ok(api.http.post(f"{MODEL}/bags/b", json={"rows": [{"v": 1}, {"v": "3O"}]}))
    assert_problem(api.http.post(f"{MODEL}/fit"), 422, "not_a_number", "row 22 of bag 'b'")
    ok(put(api, b=range(20)))
    assert api.model()["fittable"]


def test_odd_cells_stop_neither_an_erasure_nor_a_fit_that_does_not_use_them(api):
    ok(put(api, a=["inf"], b=["sup"]))
    ok(api.http.delete(f"{MODEL}/bags/b"))
    bags = [{"name": y, "proportions": SHARES[y], "rows": [{"v": 1}] * 20} for y in "ab"]
    ok(api.http.post(f"{MODEL}/bags", json={"bags": [*bags, {"name": "u", "rows": [{"v": "?!"}]}]}))
    assert api.model()["fittable"]


def test_the_chunks_that_a_queued_fit_holds_cost_later_writes_no_queries(api, database):
    def queries_of_some_writes():
        statements = []

        def note(connection, cursor, statement, *_):
            statements.append(statement)

        sa.event.listen(sa.Engine, "before_cursor_execute", note)
        try:
            for bag in "bac":
                api.put_bag(bag, [{"v": 0}], SHARES[bag])
            ok(put(api, a=[1], c=[2]))
            ok(api.http.post(f"{MODEL}/versions/{api.request_fit()}/cancel"))
        finally:
            sa.event.remove(sa.Engine, "before_cursor_execute", note)
        return sum("chunks" in statement or "version_bags" in statement for statement in statements)

    ok(put(api, a=[1], b=[2], c=[3]))
    usual = queries_of_some_writes()
    for cell in range(60):
        ok(api.http.post(f"{MODEL}/bags/b", json={"rows": [{"v": cell}]}))
    number = api.request_fit()
    api.put_bag("b", [{"v": 0}], SHARES["b"])
    assert queries_of_some_writes() < usual + 20

    assert read_by_fit(database, number)[1].count("b") == 61
    ok(api.http.post(f"{MODEL}/versions/{number}/cancel"))
    assert stored(database)[0] == [[0], [1, 2]]
