"""Inserts with the ORM, and prints the keys that it got and then the table's: PORT USER TOKEN."""

import sys

from sqlalchemy import create_engine, delete, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column


class Base(DeclarativeBase):
    pass


class Row(Base):
    __tablename__ = "t"
    id: Mapped[int] = mapped_column(primary_key=True)
    nm: Mapped[str]


port, user, token = sys.argv[1:]
with Session(create_engine(f"mysql+pymysql://{user}:{token}@127.0.0.1:{port}")) as session:
    session.execute(delete(Row))
    rows = [Row(nm="it's"), Row(nm="next value for t")]
    session.add_all(rows)
    session.flush()
    print([row.id for row in rows])
    session.commit()
    session.add(Row(nm="undone"))
    session.flush()
    session.rollback()
    print(session.scalars(select(Row.id).order_by(Row.id)).all())
