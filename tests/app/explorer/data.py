"""What the explorer's tests train on."""

from tests.support import browsing

MARKUP = ["<img src=x onerror=alert(1)>", "<b>bold</b>", "<a href='/'>&amp;</a>"]
NAMES = dict(
    zip(
        [f"t1w{at}" for at in range(2, 15)],
        [*MARKUP, "서울", "sci-fi", "film", "sci", "fi", "king", "kingdom", "man", "woman", "c++"],
        strict=True,
    )
)
_SESSIONS_A_DAY = 100


def shop_log(days=15):
    """A longer one goes on from a shorter one."""
    sessions = browsing(30 * _SESSIONS_A_DAY)[: days * _SESSIONS_A_DAY]
    rows = (
        f"{at},{item},{1_700_000_000 + at * 86_400 // _SESSIONS_A_DAY + step},c{items[0].partition('i')[0]}-{at % 15}\n"
        for at, items in enumerate(sessions)
        for step, item in enumerate(items)
    )
    return "session,item,time,customer\n" + "".join(rows)


def title(aisle, item):
    return f"EXTRAORDINARILY HEART-SHAPED KIND{aisle} No.{item}"


def shop_catalogue():
    """The last aisle's blurb names the first aisle's kind, and the teapot has never sold."""
    rows = [
        f"a{aisle}i{item},{title(aisle, item)},{item + 0.5},{item % 2 == 0},{('red', 'green', 'grey')[item % 3]},"
        + ("Goes with kind0" if aisle == 19 else "Plain")
        for aisle in range(20)
        for item in range(12)
    ]
    return "\n".join(["sku,title,price,in_stock,colour,blurb", *rows, "new1,Unsold teapot,9,True,red,Plain\n"])
