LOCK TABLE rooms;
-- Why a ticket was ended before it lapsed. Such a row has also expired, so an earlier hub ignores it.
ALTER TABLE knocks ADD ending text;
