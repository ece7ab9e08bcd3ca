"""Does in Python what `../realistic.js` does. Typed dicts need no model to be built and dumped."""

from time import perf_counter
from typing import Annotated, Literal

from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from pydantic import Field
from typing_extensions import NotRequired, TypedDict


def integer(least: int, most: int | None = None):
    return Annotated[int, Field(strict=True, ge=least, le=most)]


def text(most: int, least: int | None = None):
    return Annotated[str, Field(min_length=least, max_length=most)]


Currency = Literal["EUR", "GBP", "USD"]
Shipping = Literal["standard", "express", "pickup"]


class Address(TypedDict):
    street: text(200)
    city: text(100)
    country: text(2, least=2)


class Customer(TypedDict):
    name: text(100, least=1)
    address: Address


class Item(TypedDict):
    sku: text(32, least=1)
    quantity: integer(1, 1000)
    price: integer(0, 1_000_000)
    shipping: Shipping
    note: NotRequired[text(200)]


class Offer(TypedDict):
    warehouse: str
    shipping: Shipping
    days: integer(0, 60)
    fee: integer(0)
    inStock: bool


class Line(TypedDict):
    sku: str
    description: text(500)
    amount: integer(0, 100_000_000)
    offers: list[Offer]


class Quote(TypedDict):
    reference: integer(0)
    currency: Currency
    total: integer(0)
    lines: list[Line]


API_KEY = "key-of-the-benchmark-0123456789abcdef"
callers = {API_KEY: AccessToken(token=API_KEY, client_id="ann", scopes=[])}


class KeyVerifier:
    async def verify_token(self, token: str) -> AccessToken | None:
        return callers.get(token)


timing = {"requests": 0, "seconds": 0.0}


async def timed(context, call_next):
    began = perf_counter()
    result = await call_next(context)
    timing["seconds"] += perf_counter() - began
    timing["requests"] += 1
    return result


async def count_timed() -> str:
    return str(timing["requests"])


WAREHOUSES = ["Rotterdam", "Leipzig", "Zaragoza"]


def line_of(item: Item, customer: Customer) -> Line:
    sku, quantity, address = item["sku"], item["quantity"], customer["address"]
    return {
        "sku": sku,
        "description": f"{quantity} of {sku} for {customer['name']}, to be sent to "
        f"{address['street']} in {address['city']}, with tracking and a proof of delivery",
        "amount": quantity * item["price"],
        "offers": [
            {
                "warehouse": warehouse,
                "shipping": item["shipping"],
                "days": 2 + index,
                "fee": 490 + quantity * index,
                "inStock": quantity > index,
            }
            for index, warehouse in enumerate(WAREHOUSES)
        ],
    }


async def quote(
    reference: integer(0),
    currency: Currency,
    customer: Customer,
    items: Annotated[list[Item], Field(min_length=1, max_length=100)],
) -> Quote:
    lines = [line_of(item, customer) for item in items]
    total = sum(line["amount"] for line in lines)
    return {"reference": reference, "currency": currency, "total": total, "lines": lines}


TOOLS = [count_timed, quote]

SERVER_OPTIONS = {
    "middleware": [timed],
    "token_verifier": KeyVerifier(),
    # The settings must name an issuer, though nothing is asked of it.
    "auth": AuthSettings(issuer_url="https://issuer.invalid", resource_server_url=None),
}
