<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="shop.CartTest" time="0.192" tests="6" errors="0" skipped="1" failures="1">
  <testcase name="adds" classname="shop.CartTest" time="0.051"/>
  <testcase name="slow" classname="shop.CartTest" time="0">
    <skipped message="void shop.CartTest.slow() is @Disabled"/>
  </testcase>
  <testcase name="fails" classname="shop.CartTest" time="0.015">
    <failure message="bad sum ==&gt; expected: &lt;1&gt; but was: &lt;2&gt;" type="org.opentest4j.AssertionFailedError"><![CDATA[org.opentest4j.AssertionFailedError: bad sum ==> expected: <1> but was: <2>
	at shop.CartTest.fails(CartTest.java:9)
]]></failure>
  </testcase>
  <testcase name="holds{Object}[1]" classname="shop.CartTest" time="0.042"/>
  <testcase name="holds{Object}[2]" classname="shop.CartTest" time="0"/>
  <testcase name="isFree" classname="shop.CartTest$Empty" time="0"/>
</testsuite>