"""A model as one SQL expression for the cluster id."""

from samecluster.model.parameters import one_of
from samecluster.model.sample import FittedModel
from samecluster.model.sql.dialects import DIALECTS
from samecluster.model.sql.expression import Writer


def to_sql(fitted: FittedModel, dialect: str) -> str:
    dialect = "postgresql" if dialect == "postgres" else dialect
    return Writer(fitted, DIALECTS[one_of("dialect", dialect, *DIALECTS)]).expression()
